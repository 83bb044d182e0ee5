- hosts: sandbox
  become: true
  gather_facts: false
  vars:
    hash: "{{ 'made-up' | password_hash('sha512', 'salt') }}"
  tasks:
    - group: {name: crew, gid: 43000}
      loop: [1, 2]
      register: grouped
    - user:
        name: dave
        uid: 43001
        groups: crew,bob
        home: /home/deep/dave
        password: "{{ hash }}"
        expires: 1900000000
        password_expire_max: 90
        password_expire_account_disable: 7
      loop: [1, 2]
      register: made
    - user: {name: dave, groups: [43000, carol], password_lock: true, home: /home/dave, move_home: true}
      loop: [1, 2]
      register: modified
    - getent: {database: shadow, key: dave}
    - stat: {path: /home/dave}
      register: home
    - user: {name: dave, state: absent, remove: true}
      loop: [1, 2]
      register: removed
    - assert:
        that:
          - item.results | map(attribute='changed') == [true, false]
      loop: "{{ [grouped, made, modified, removed] }}"
    - assert:
        that:
          - modified.results[0].groups.split(',') | sort == ['carol', 'crew']
          - ansible_facts.getent_shadow.dave[0] == '!' ~ hash
          - ansible_facts.getent_shadow.dave[3] == '90'
          - ansible_facts.getent_shadow.dave[5:7] == ['7', '21990']
          - home.stat.uid == 43001
