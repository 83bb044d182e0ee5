# A Python function that runs every ten minutes, on the cluster of this machine's kubeconfig, which has Fission.
# `-e state=absent` removes it all.
- name: Deploy a scheduled function
  hosts: localhost
  gather_facts: false
  vars:
    state: present
    fission_namespace: default
  tasks:
    - name: Set up the runtime
      fission_environment:
        name: python
        image: ghcr.io/fission/python-env
        namespace: "{{ fission_namespace }}"
        state: "{{ state }}"

    - name: Store the code
      fission_package:
        name: heartbeat
        environment: python
        source_dir: fission-cron
        namespace: "{{ fission_namespace }}"
        state: "{{ state }}"

    - name: Define the function
      fission_function:
        name: heartbeat
        environment: python
        package: heartbeat
        entrypoint: main.main
        namespace: "{{ fission_namespace }}"
        state: "{{ state }}"

    - name: Call it on a schedule
      fission_cron_trigger:
        name: heartbeat
        function: heartbeat
        cron: "*/10 * * * *"
        namespace: "{{ fission_namespace }}"
        state: "{{ state }}"

    - name: Call it over HTTP too
      fission_http_trigger:
        name: heartbeat
        function: heartbeat
        url: /heartbeat
        namespace: "{{ fission_namespace }}"
        state: "{{ state }}"
