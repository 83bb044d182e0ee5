# From an empty node to a template made of Ubuntu's cloud image, and to running clones with user data of their own.
#
#   runbook -i inventory/homelab.yaml playbooks/proxmox-template.yaml
#
# --tags vms contacts no guest. --tags destroy removes the clones, the template, the snippets and the image.

- name: Build the template
  hosts: fenix
  gather_facts: false
  tags: [vms]
  vars: &settings
    image_url: https://cloud-images.ubuntu.com/jammy/20250725/jammy-server-cloudimg-amd64.img
    # The .img file is in qcow2 format, and PVE imports it only under that extension.
    image_name: jammyservercloudimgamd64.qcow2
    snippet_storage: local-snippets
    base_snippet: user-data-cloud-config.yaml
    own_snippet: cloud-init-iac-k8s-{{ inventory_hostname }}.yaml
    template_id: 1002
    template_name: proxmox-kubernetes-VM-template
    template_tags: [opentofu, kubernetes, fedora]
  tasks:
    - name: Download the cloud image
      proxmox_image:
        node: fenix
        storage: local
        url: "{{ image_url }}"
        name: "{{ image_name }}"
        checksum: "{{ image_checksum | default(omit) }}"
      register: image

    - name: Write the base user data
      proxmox_snippet:
        storage: "{{ snippet_storage }}"
        name: "{{ base_snippet }}"
        src: cloud-init-base.yaml

    - name: Make the template
      proxmox_vm:
        name: "{{ template_name }}"
        vmid: "{{ template_id }}"
        node: fenix
        state: template
        description: kubernetes VM Template created via iac
        tags: "{{ template_tags }}"
        machine: q35
        bios: seabios
        cpu: qemu64
        cores: 2
        memory: 4096
        agent: true
        disks:
          scsi0: {storage: local-lvm, image: "{{ image.volid }}", size: 8}
        networks:
          net0: {bridge: vmbr0}
        cloud_init:
          dns_servers: [1.1.1.1]
          addresses:
            net0: {ip: dhcp}
        config:
          scsihw: virtio-scsi-pci

- name: Clone it
  hosts: ubuntu_clones
  gather_facts: false
  vars:
    <<: *settings
    listed: "{{ groups['ubuntu_clones'] }}"
    base_data: "{{ lookup('file', 'cloud-init-base.yaml') | from_yaml }}"
    own_data: "{{ lookup('template', 'cloud-init-vm.yaml.j2') | from_yaml }}"
  tasks:
    - ansible.builtin.import_tasks: tasks/proxmox-survey.yaml

    - name: Write the base user data merged with the VM's own
      proxmox_snippet:
        storage: "{{ snippet_storage }}"
        name: "{{ own_snippet }}"
        content: |
          #cloud-config
          {{ base_data | combine(own_data, recursive=true, list_merge='append') | to_nice_yaml(indent=2) }}
      delegate_to: "{{ node }}"
      register: user_data
      tags: [vms]

    - name: Clone and start the VM
      proxmox_vm:
        name: "{{ inventory_hostname }}"
        vmid: "{{ vmid }}"
        node: "{{ node }}"
        clone: "{{ template_id }}"
        state: started
        tags: "{{ template_tags + [owner_tag] }}"
        cores: "{{ cores }}"
        memory: "{{ memory }}"
        onboot: true
        agent: true
        wait_for_address: true
        # cloud-init has to install the agent first.
        agent_timeout: 900
        disks:
          scsi1: {storage: "{{ data_store }}", size: "{{ disk_size }}"}
        cloud_init:
          user_data: "{{ user_data.volid }}"
      register: vm
      tags: [vms]

    - ansible.builtin.import_tasks: tasks/proxmox-reach.yaml

- name: Destroy the clones
  hosts: ubuntu_clones
  gather_facts: false
  tags: [never, destroy]
  vars: *settings
  any_errors_fatal: true
  tasks:
    - name: Destroy the VM
      proxmox_vm: {name: "{{ inventory_hostname }}", vmid: "{{ vmid }}", state: absent}

    - name: Remove its user data
      proxmox_snippet: {storage: "{{ snippet_storage }}", name: "{{ own_snippet }}", state: absent}
      delegate_to: "{{ node }}"

- name: Destroy the template
  hosts: fenix
  gather_facts: false
  tags: [never, destroy]
  vars: *settings
  tasks:
    - name: Destroy the template
      proxmox_vm: {name: "{{ template_name }}", vmid: "{{ template_id }}", state: absent}

    - name: Remove the base user data
      proxmox_snippet: {storage: "{{ snippet_storage }}", name: "{{ base_snippet }}", state: absent}

    - name: Remove the cloud image
      proxmox_image: {node: fenix, storage: local, name: "{{ image_name }}", state: absent}
