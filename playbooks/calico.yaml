# Calico as the pod network of the cluster that site.yaml builds, in place of its last play.
# The host needs no kubectl, and this machine no route to the API server.
- name: Install Calico
  hosts: control_plane[0]
  become: true
  gather_facts: false
  vars:
    calico_version: v3.28.0
    calico_manifest: https://raw.githubusercontent.com/projectcalico/calico/{{ calico_version }}/manifests/tigera-operator.yaml
    kubeconfig: /etc/kubernetes/admin.conf
  environment:
    KUBECONFIG: "{{ kubeconfig }}"
  tasks:
    - name: Install the operator
      kubectl_apply:
        src: "{{ calico_manifest }}"

    # This waits by itself until the operator's kinds are served.
    - name: Configure the network
      kubectl_apply:
        force_conflicts: true
        definition:
          - apiVersion: operator.tigera.io/v1
            kind: Installation
            metadata:
              name: default
            spec:
              calicoNetwork:
                # The operator writes its defaults into this list, and so comes to own it. With them spelled out,
                # a rerun changes nothing.
                ipPools:
                  - name: default-ipv4-ippool
                    cidr: "{{ pod_subnet | default('10.244.0.0/16') }}"
                    encapsulation: VXLAN
                    natOutgoing: Enabled
                    nodeSelector: all()
                    blockSize: 26
                    disableBGPExport: false
                    allowedUses: [Workload, Tunnel]
          - apiVersion: operator.tigera.io/v1
            kind: APIServer
            metadata:
              name: default
            spec: {}

    - name: Wait for every node
      kubectl_wait:
        kind: Node
        condition: Ready
        timeout: 600
      tags: [wait]

    - name: Wait for every pod
      kubectl_wait:
        kind: Pod
        all_namespaces: true
        condition: Ready
        timeout: 600
      tags: [wait]
