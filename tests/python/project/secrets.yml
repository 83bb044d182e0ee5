- hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "{{ pin | backwards }}"}
    - debug: {msg: "{{ lookup('rendered', 'pin') }}"}
    - {probe: {text: hush-hush}, no_log: true}
