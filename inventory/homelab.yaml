# Two Proxmox VE nodes and the VMs that playbooks/proxmox-template.yaml and playbooks/proxmox-nodes.yaml keep on them.
# The API's address and token come from PROXMOX_* variables; docs/proxmox.md lists them.
all:
  vars:
    known_hosts_file: "{{ lookup('env', 'PROXMOX_KNOWN_HOSTS') or inventory_dir ~ '/.known_hosts' }}"
    # A key is recorded under a name and not an address, because DHCP moves addresses and tunnels share them.
    ansible_ssh_common_args: >-
      -o StrictHostKeyChecking=accept-new
      -o {{ ('UserKnownHostsFile="' ~ known_hosts_file ~ '"') | quote }}
      -o HostKeyAlias={{ host_key_name }}

    guest_user: "{{ lookup('env', 'PROXMOX_GUEST_USER') or 'debian' }}"
    guest_key_file: "{{ lookup('env', 'PROXMOX_GUEST_KEY') or '~/.ssh/id_ecdsa' }}"
    guest_public_key: "{{ lookup('file', (guest_key_file ~ '.pub') | expanduser, errors='ignore') or '' }}"

  children:
    # Snippets are written over SSH. This node's sshd is on port 1081 of the machine that runs the SOCKS5 proxy.
    proxmox_nodes:
      hosts:
        fenix:
          host_key_name: fenix
          ansible_host: "{{ lookup('env', 'PROXMOX_SSH_HOST') or '127.0.0.1' }}"
          ansible_port: "{{ lookup('env', 'PROXMOX_SSH_PORT') or 1081 }}"
          ansible_user: "{{ lookup('env', 'PROXMOX_SSH_USER') or 'root' }}"
          ansible_password: "{{ lookup('env', 'PROXMOX_SSH_PASSWORD') }}"
          ansible_ssh_private_key_file: "{{ lookup('env', 'PROXMOX_SSH_KEY') }}"
          ansible_ssh_socks5: "{{ lookup('env', 'PROXMOX_SSH_SOCKS5') }}"

    guests:
      vars:
        host_key_name: vm-{{ vmid }}
        ansible_ssh_private_key_file: "{{ guest_key_file }}"
        ansible_ssh_socks5: "{{ lookup('env', 'PROXMOX_GUEST_SOCKS5') }}"
      children:
        ubuntu_clones:
          vars: {node: fenix, cores: 2, memory: 4096, data_store: local-lvm, disk_size: 64, owner_tag: runbook-clones}
          hosts:
            k8s-master-1: {vmid: 1101}
            k8s-worker-1: {vmid: 1102, cores: 4, memory: 8192}
            k8s-worker-2: {vmid: 1103, cores: 4, memory: 8192}

        kubernetes:
          vars:
            node: Covenant
            owner_tag: runbook-nodes
            template_name: debian-12-cloudinit
            gateway: 10.66.99.254
            dns_server: 10.66.99.254
            ansible_host: "{{ ip }}"
            # site.yaml writes a kubeadm configuration that needs 1.31 or later.
            k8s_version: 1.33.4-1.1
          children:
            control_plane:
              vars: {memory: 4096, disk_size: 40}
              hosts:
                Alessandro: {vmid: 451, ip: 10.66.99.171}
                Rene: {vmid: 452, ip: 10.66.99.172}
                Arianna: {vmid: 453, ip: 10.66.99.173}
            workers:
              vars: {memory: 2048, disk_size: 25}
              hosts:
                Stanis: {vmid: 455, ip: 10.66.99.175}
                Itala: {vmid: 456, ip: 10.66.99.176}
                Duccio: {vmid: 457, ip: 10.66.99.177}
