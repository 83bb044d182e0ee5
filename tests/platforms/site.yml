- hosts: all
  tasks:
    - assert:
        that:
          - ansible_facts.architecture == machine
          - ansible_facts.lo.ipv4.address == '127.0.0.1'
    - copy: {src: "{{ playbook_dir }}/large", dest: ~/large, mode: "0640"}
    - template: {src: "{{ playbook_dir }}/about.j2", dest: "~/about-{{ machine }}"}
    - command: cat about-{{ machine }}
      register: about
      changed_when: false
    - stat: {path: ~/large}
      register: large
    - command: echo later
      async: 60
      poll: 1
      register: job
      changed_when: false
    - command: id -un
      become: true
      become_user: "{{ item }}"
      loop: [root, carol]
      register: users
      changed_when: false
    - setup: {gather_subset: "!all,!min,platform"}
      become: true
    - assert:
        that:
          - about.stdout == 'alice on ' ~ machine
          - large.stat.mode == '0640'
          - large.stat.checksum == lookup('file', playbook_dir ~ '/large') | hash('sha1')
          - job.stdout == 'later'
          - users.results | map(attribute='stdout') == ['root', 'carol']
          - ansible_facts.architecture == machine
    - shell: "echo $(ls ~/.runbook | grep -c ^helper-) $(grep -cx -- -sm /tmp/uname-calls) >/tmp/counts; : >/tmp/uname-calls"
      changed_when: false
    - fetch: {src: /tmp/counts, dest: "{{ playbook_dir }}/counts", flat: true}
      changed_when: false
