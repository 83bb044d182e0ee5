- hosts: all
  gather_subset: [min]
  vars:
    site: /home/bob/site
    step: sh /run/scratch/step
  tasks:
    - command: "{{ step }} first"
    - copy: {content: "new small\n", dest: "{{ site }}/small"}
      notify: restart
    - copy: {src: large, dest: "{{ site }}/large"}
      become: true
    - copy: {src: tree, dest: "{{ site }}/"}
    - template: {src: secret.j2, dest: "{{ site }}/secret", mode: "0600", validate: "grep -q password %s"}
      become: true
    - command: "{{ step }} {{ item }}"
      loop: [item1, item2]
      become: true
    - lineinfile: {path: "{{ site }}/line", regexp: ^port, line: port 2}
    - blockinfile: {path: "{{ site }}/block", block: new block, marker: "# {mark}"}
      become: true
    - replace: {path: "{{ site }}/replace", regexp: old, replace: new}
    - ini_file: {path: "{{ site }}/ini", section: main, option: port, value: "2"}
    - copy: {content: "{{ item }}", dest: "{{ site }}/{{ item }}"}
      loop: [loop1, loop2]
    - script: step script
    - raw: "{{ step }} raw"
    - fetch: {src: "{{ site }}/download", dest: "fetched/{{ inventory_hostname }}/", flat: true}
    - shell: "{{ step }} last"
      environment: {TOKEN: "{{ ansible_become_password }}"}
  handlers:
    - name: restart
      command: "{{ step }} handler"
      become: true
