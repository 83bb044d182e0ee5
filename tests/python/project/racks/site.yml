- hosts: slot_1
  gather_facts: false
  tasks:
    - assert:
        that:
          - groups.all == ['node0', 'node1'] and inventory_hostname == 'node1'
          - slot == 1 and size == 5
          - label | length == 11
