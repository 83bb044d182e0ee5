# What comes before any VM is made. `listed` names the VMs that may carry `owner_tag`.

- name: Check that there is a key to log in with
  ansible.builtin.assert:
    that: guest_public_key != ''
    fail_msg: There is no {{ guest_key_file }}.pub. Name your key in PROXMOX_GUEST_KEY.
    quiet: true
  run_once: true
  when: not ansible_check_mode

- name: List the cluster's VMs
  proxmox_vm_list:
  register: cluster
  run_once: true
  tags: [vms]

- name: Report tagged VMs that the inventory no longer lists
  ansible.builtin.debug:
    msg: "No longer listed, and left alone: {{ strays | join(', ') }}"
  vars:
    strays: "{{ cluster.vms | selectattr('tags', 'contains', owner_tag) | map(attribute='name') | reject('in', listed) | list }}"
  when: strays | length > 0
  run_once: true
  tags: [vms]

# This comes first, so that no interruption leaves a new VM with its predecessor's key on record.
- name: Forget the host key of a VM that is about to be created
  ansible.builtin.known_hosts:
    name: "{{ host_key_name }}"
    path: "{{ known_hosts_file }}"
    state: absent
  when: vmid not in cluster.vms | map(attribute='vmid')
  delegate_to: localhost
  throttle: 1
  tags: [vms]
