# From a Debian template to a Kubernetes cluster: clones, their first-boot script, and then site.yaml.
#
#   runbook -i inventory/homelab.yaml playbooks/proxmox-nodes.yaml
#
# --tags vms contacts no guest. --tags destroy removes the VMs.

- name: Compare the cluster with the inventory
  hosts: kubernetes
  gather_facts: false
  vars:
    listed: "{{ groups['kubernetes'] }}"
  tasks:
    - ansible.builtin.import_tasks: tasks/proxmox-survey.yaml

- name: Make the control planes
  hosts: control_plane
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - ansible.builtin.import_tasks: tasks/proxmox-node.yaml

- name: Make the workers
  hosts: workers
  gather_facts: false
  tasks:
    - ansible.builtin.import_tasks: tasks/proxmox-node.yaml

# In a dry run, a VM that does not run yet has no address.
- ansible.builtin.import_playbook: ../site.yaml
  when: vm is undefined or vm.address is not none
  vars:
    control_plane_endpoint: "{{ hostvars[groups['control_plane'] | first].ip }}:6443"

- name: Destroy the VMs
  hosts: workers:control_plane
  gather_facts: false
  tags: [never, destroy]
  tasks:
    - name: Destroy the VM
      proxmox_vm: {name: "{{ inventory_hostname }}", vmid: "{{ vmid }}", state: absent}
