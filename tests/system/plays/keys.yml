- hosts: sandbox
  become: true
  gather_facts: false
  tasks:
    - user: {name: bob, generate_ssh_key: true, ssh_key_type: ed25519, ssh_key_passphrase: two words}
      register: bob
    - command: ssh-keygen -y -P 'two words' -f /home/bob/.ssh/id_ed25519
      become_user: bob
      register: public
    - authorized_key: {user: alice, key: "file:///home/bob/.ssh/id_ed25519.pub"}
    - shell: stat -c '%U %a' .ssh .ssh/authorized_keys; cat .ssh/authorized_keys
      args: {chdir: /home/alice}
      register: installed
    - shell: mkdir ~/.ssh; ln -s /etc/shadow ~/.ssh/authorized_keys
      become_user: carol
    - authorized_key: {user: carol, key: "{{ bob.ssh_public_key }}"}
      register: planted
      ignore_errors: true
    - assert:
        that:
          - public.stdout == bob.ssh_public_key
          - installed.stdout_lines == ['alice 700', 'alice 600', bob.ssh_public_key]
          - planted is failed and 'Refusing to follow' in planted.msg
