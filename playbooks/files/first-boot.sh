#!/bin/sh
# Makes a Debian host ready for kubeadm: first-boot.sh PACKAGE_VERSION control-plane|worker
set -eu
version=$1 role=$2 mark=/var/lib/first-boot.done

# The script of an interrupted run may still be at work.
exec 9>/run/first-boot.lock
flock 9
[ ! -e $mark ] || exit 0

mkdir -p /etc/modules-load.d /etc/sysctl.d /etc/containerd /etc/apt/keyrings /etc/apt/sources.list.d
swapoff --all
printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
modprobe --all overlay br_netfilter
printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables >/etc/sysctl.d/kubernetes.conf
sysctl --quiet --system

export DEBIAN_FRONTEND=noninteractive
apt() { apt-get --yes --option DPkg::Lock::Timeout=600 "$@"; }
apt update
apt install ca-certificates containerd curl
containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >/etc/containerd/config.toml
systemctl restart containerd

repository=https://pkgs.k8s.io/core:/stable:/v$(echo "$version" | cut -d. -f1,2)/deb
curl --fail --silent --show-error --location --output /etc/apt/keyrings/kubernetes.asc "$repository/Release.key"
echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository/ /" >/etc/apt/sources.list.d/kubernetes.list
apt update
apt install "kubelet=$version" "kubeadm=$version" "kubectl=$version"
apt-mark hold kubelet kubeadm kubectl
[ "$role" != control-plane ] || kubeadm config images pull

touch $mark
