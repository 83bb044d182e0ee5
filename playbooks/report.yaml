# Writes a short description of each host to the folder `out` on this machine.
- name: Describe the hosts
  hosts: all
  tasks:
    - name: Write the report
      ansible.builtin.template:
        src: report.md.j2
        dest: "{{ out }}/{{ inventory_hostname }}.md"
        mode: "0644"
      delegate_to: localhost
      become: false
      register: report

    - name: Show it
      ansible.builtin.debug:
        msg: "{{ lookup('file', report.dest).splitlines() }}"
      when: not ansible_check_mode
