- hosts: sandbox
  gather_facts: false
  environment: {PATH: "/var/spool:/usr/bin:/bin"}
  tasks:
    - copy: {dest: /var/spool/systemctl, mode: "0755", content: "#!/bin/sh\necho \"$*\" >> /var/spool/asked\n"}
    # Guessing widens again after a change, until it reaches past the reload.
    - ping:
      loop: [1, 2, 3, 4, 5]
    - systemd_service: {daemon_reload: true}
      register: reload
    - stat: {path: /var/spool/asked}
      register: asked
    - assert:
        that: [reload is not changed, asked.stat.size == "daemon-reload" | length + 1]
