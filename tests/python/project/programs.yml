- hosts: localhost
  gather_facts: false
  tasks:
    - {pairs: {text: "it's $(id)"}, register: pairs, check_mode: true}
    - {pairs: {"text=taken; x": 1}, register: odd_name}
    - {wants_json: {list: [1, a]}, register: wanted}
    - {embeds_json: {map: {a: 1}}, register: embedded}
    - assert:
        that:
          - pairs.text == "it's $(id)" and pairs.check == 'True'
          - odd_name.text == ''
          - wanted.given.list == [1, 'a']
          - embedded.given.map.a == 1
