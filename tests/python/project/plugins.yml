- hosts: localhost
  gather_facts: false
  vars:
    suffix: "{{ '!' | twice }}"
    broken: "{{ missing }}"
    mixed: {1: [1.5, null, true, 2020-01-02], big: 99999999999999999999}
  tasks:
    - {deliver: {text: note}, register: delivered}
    - {deliver: {}, register: refused, ignore_errors: true}
    - {set_fact: {last: "{{ item }}"}, with_rendered: [suffix]}
    - assert:
        that:
          - delivered is changed and delivered.text == 'NOTE!!' and delivered.again | length == 11
          - refused is failed and refused.msg == 'text is required'
          - "'a' | twice(glue='-') == 'a-a' and mixed | same == mixed"
          - 3 | acme.tools.halved == 1.5
          - "'a/b' | basename == 'overridden' and 'a/b' | ansible.builtin.basename == 'b'"
          - missing | twice | default('none') == 'none'
          - "['ab', 'abc'] | select('short') | list == ['ab']"
          - last == '!!' and lookup('rendered', 'last', host='localhost') == '!!'
          - lookup('rendered', 'delivered').template | length == 11
          - lookup('rendered', '=suffix ~ hostvars.localhost.last ~ delivered.template') | length == 15
          - lookup('rendered', '=broken | default(1)') | int == 1
          - lookup('rendered', 'missing', errors='ignore') is none
