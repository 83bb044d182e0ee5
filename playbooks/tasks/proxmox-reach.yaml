# From `vm`, the result of proxmox_vm, to a guest that is ready. In a dry run, one that does not run yet has no address.

- name: Use the addresses that the guest agents report
  ansible.builtin.add_host:
    name: "{{ item }}"
    ansible_host: "{{ hostvars[item].vm.address }}"
    ansible_user: "{{ guest_user }}"
  loop: "{{ ansible_play_hosts }}"
  when: hostvars[item].vm.address is not none
  changed_when: false

- name: Wait for the guest
  when: vm.address is not none
  block:
    - name: Wait for SSH
      ansible.builtin.wait_for_connection:
        timeout: 300

    - name: Wait for cloud-init
      ansible.builtin.command: cloud-init status --wait
      become: true
      register: cloud_init
      changed_when: false
      # 2 means that it finished, with warnings.
      failed_when: cloud_init.rc not in [0, 2]
      timeout: 1800
