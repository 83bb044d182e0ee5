- hosts: localhost
  gather_facts: false
  tasks:
    - {probe: {}, register: before}
    - {probe: {do: linger, path: "{{ lookup('env', 'HOME') }}/survived"}, timeout: 1, ignore_errors: true}
    - wait_for: {timeout: 3}
    - {probe: {}, register: after}
    - assert:
        that:
          - before.parent == after.parent
          - (lookup('env', 'HOME') ~ '/survived') is not exists
