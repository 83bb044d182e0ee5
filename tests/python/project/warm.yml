- hosts: localhost
  gather_facts: false
  tasks:
    - {probe: {}, register: before}
    - {probe: {do: linger, path: "{{ lookup('env', 'HOME') }}/survived"}, timeout: 1, ignore_errors: true}
    - wait_for: {timeout: 3}
    - {probe: {}, register: after}
    - environment: {PYTHONPATH: "{{ lookup('env', 'HOME') }}"}
      block:
        - {probe: {}, register: without_package}
        - copy: {content: "", dest: "{{ lookup('env', 'HOME') }}/package.py"}
        - {probe: {}, register: with_package}
    - assert:
        that:
          - without_package.parent != with_package.parent
          - before.parent == after.parent
          - after.was_preloaded and not before.was_preloaded and not after.was_touched
          - (lookup('env', 'HOME') ~ '/survived') is not exists
