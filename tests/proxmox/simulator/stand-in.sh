#!/bin/sh
# Plays the programs that the example playbooks run in a guest, and notes each call in /var/log/commands.
call="${0##*/} $*"
joined() { mkdir -p /etc/kubernetes && touch /etc/kubernetes/kubelet.conf /etc/kubernetes/admin.conf; }

case $call in
sudo\ *)
    while [ $# -gt 0 ]; do
        case $1 in -u | -p) shift 2 ;; -*) shift ;; *) exec "$@" ;; esac
    done
    ;;
"kubeadm token create"*) echo kubeadm join simulated:6443 ;;
"kubeadm init phase"*) echo simulated-key ;;
"kubeadm init"* | "kubeadm join"*) joined ;;
"kubectl apply"*) if mkdir /var/lib/network 2>/dev/null; then echo network created; else echo network unchanged; fi ;;
esac
echo "$call" >>/var/log/commands
