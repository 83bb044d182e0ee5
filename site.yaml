# A highly available Kubernetes cluster, on hosts that have kubeadm, kubectl and a container runtime.
# Each play also works alone: --tags init, --tags join or --tags network.

- name: Start the first control plane
  hosts: control_plane[0]
  become: true
  gather_facts: false
  tags: [init]
  tasks:
    - name: Write the cluster's configuration
      ansible.builtin.template:
        src: kubeadm.yaml.j2
        dest: /etc/kubeadm.yaml
        mode: "0644"

    - name: Initialise the cluster
      ansible.builtin.command:
        argv: [kubeadm, init, --config, /etc/kubeadm.yaml, --skip-token-print]
        creates: /etc/kubernetes/admin.conf

- name: Join the other nodes
  hosts: control_plane[1:]:workers
  become: true
  gather_facts: false
  tags: [join]
  tasks:
    - name: See whether the node has joined
      ansible.builtin.stat:
        path: /etc/kubernetes/kubelet.conf
        get_checksum: false
      register: kubelet

    - name: Leave the nodes that have joined alone
      ansible.builtin.meta: end_host
      when: kubelet.stat.exists

    - name: Fetch what joining takes from the first control plane
      delegate_to: "{{ first_control_plane }}"
      run_once: true
      no_log: true
      block:
        - name: Create a short-lived token
          ansible.builtin.command: kubeadm token create --ttl 1h --print-join-command
          register: token

        - name: Share the cluster's certificates
          ansible.builtin.command: kubeadm init phase upload-certs --upload-certs --config /etc/kubeadm.yaml
          register: certificates
          when: ansible_play_hosts | intersect(groups['control_plane']) | length > 0

    # etcd takes one new member at a time.
    - name: Join as a control plane
      ansible.builtin.command: >-
        {{ token.stdout }} --control-plane --certificate-key {{ certificates.stdout_lines | last }}
      when: "'control_plane' in group_names and not ansible_check_mode"
      throttle: 1
      no_log: true

    - name: Join as a worker
      ansible.builtin.command: "{{ token.stdout }}"
      when: "'workers' in group_names and not ansible_check_mode"
      no_log: true

- name: Install the pod network
  hosts: control_plane[0]
  become: true
  gather_facts: false
  tags: [network]
  environment:
    KUBECONFIG: /etc/kubernetes/admin.conf
  tasks:
    - name: Apply the network's manifest
      ansible.builtin.command:
        argv: [kubectl, apply, --filename, "{{ network_manifest }}"]
      register: applied
      changed_when: applied.stdout_lines | reject('search', ' unchanged$') | list | length > 0

    - name: Wait for every node
      ansible.builtin.command: kubectl wait --for=condition=Ready nodes --all --timeout=10m
      changed_when: false
