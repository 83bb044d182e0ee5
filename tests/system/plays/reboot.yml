# Runs without privileges, and with a `shutdown` that only writes down its arguments.
- hosts: sandbox
  gather_facts: false
  module_defaults:
    reboot: {search_paths: /home/alice, boot_time_command: cat /home/alice/boot}
  tasks:
    - copy: {dest: ~/boot, content: first}
    - reboot:
      register: missing
      ignore_errors: true
    - copy: {dest: ~/shutdown, mode: "0755", content: "#!/bin/sh\nprintf '%s|' \"$@\" >/home/alice/boot\n"}
    - reboot: {msg: "it's $HOME", pre_reboot_delay: 130}
      register: rebooted
    - wait_for_connection:
    - command: cat /home/alice/boot
      register: words
    - reboot: {reboot_command: /bin/true, reboot_timeout: 1}
      register: stayed
      ignore_errors: true
    - assert:
        that:
          - missing is failed and 'Unable to find command "shutdown"' in missing.msg
          - rebooted is changed and rebooted.rebooted
          - words.stdout == "-r|2|it's $HOME|"
          - stayed.msg == 'Timed out waiting for last boot time check (timeout=1)'
