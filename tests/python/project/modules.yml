- hosts: localhost
  gather_facts: false
  module_defaults:
    group/acme.tools.outer: {name: group}
  tasks:
    - {probe: {text: é, token: made-up}, register: first}
    - {probe: text=b, register: second, check_mode: true, environment: {COLOR: red}}
    - {probe: {do: warn}, register: third, diff: true}
    - assert:
        that:
          - first is changed and first.text == 'É' and first.token == 'VALUE_SPECIFIED_IN_NO_LOG_PARAMETER'
          - not first.check and second.check
          - second.color == 'red' and third.color is none
          - not third.was_touched and third.warnings == ['mind this']
          - first.template | length == 11

    - {probe: {do: raise}, register: raised, ignore_errors: true}
    - {probe: {do: crash}, register: crashed, ignore_errors: true}
    - {probe: {}, register: lost, ignore_errors: true, vars: {ansible_python_interpreter: /no/python}}
    - assert:
        that:
          - raised is failed and 'it broke' in raised.msg
          - crashed is failed and crashed.rc == 3 and 'no result' in crashed.module_stdout
          - lost is failed and "interpreter '/no/python' was not found" in lost.msg

    - {probe: {text: late}, async: 30, poll: 1, register: background}
    - {probe: {}, register: discovered, vars: {ansible_python_interpreter: auto_silent}}
    - {acme.tools.former: {}, register: redirected}
    - {acme.tools.greet: {name: "{{ omit }}"}, register: omitted, ignore_errors: true}
    - {probe: {}, async: 30, poll: 1, check_mode: true, register: predicted}
    - {greet: {name: short}, collections: [acme.tools], register: short}
    - assert:
        that:
          - background.text == 'LATE' and predicted.check
          - omitted is failed
          - "'python3' in discovered.ansible_facts.discovered_interpreter_python"
          - redirected.greeting == 'hello group' and short.greeting == 'hello short'
