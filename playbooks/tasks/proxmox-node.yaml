# One Kubernetes node. The cloud-init drive and the user's name come from the template.

- name: Clone and start the VM
  proxmox_vm:
    name: "{{ inventory_hostname }}"
    vmid: "{{ vmid }}"
    node: "{{ node }}"
    clone: "{{ template_name }}"
    state: started
    tags: ["{{ owner_tag }}"]
    cpu: host
    sockets: 1
    cores: 2
    memory: "{{ memory }}"
    agent: true
    wait_for_address: true
    disks:
      scsi0: {storage: MD-3, size: "{{ disk_size }}"}
    networks:
      net0: {model: virtio, bridge: vmbr0}
    cloud_init:
      addresses:
        net0: {ip: "{{ ip }}/24", gw: "{{ gateway }}"}
      dns_servers: ["{{ dns_server }}"]
      ssh_keys: "{{ guest_public_key or omit }}"
  register: vm
  tags: [vms]

- ansible.builtin.import_tasks: proxmox-reach.yaml

# The script leaves its mark on the VM as its last step, so it is due until it has once succeeded there.
- name: Run the first-boot script
  ansible.builtin.script:
    cmd: first-boot.sh {{ k8s_version | quote }} {{ 'control-plane' if 'control_plane' in group_names else 'worker' }}
    creates: /var/lib/first-boot.done
  become: true
  when: vm.address is not none
