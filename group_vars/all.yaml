ansible_user: debian

# A load balancer or virtual address in front of every control plane's port 6443.
control_plane_endpoint: api.k8s.example:6443
# The network manifest below expects this range.
pod_subnet: 10.244.0.0/16
service_subnet: 10.96.0.0/12
network_manifest: https://github.com/flannel-io/flannel/releases/download/v0.27.4/kube-flannel.yml

first_control_plane: "{{ groups['control_plane'] | first }}"
