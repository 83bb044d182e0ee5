# A simulated guest is a folder. Its commands run there as root of private namespaces, with no network and with this
# machine's /usr read-only.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
case $1 in
unpack)
    shift
    mkdir -p dev etc opt/bin proc root run tmp usr var/lib var/log var/tmp
    for folder in bin lib lib64 sbin; do ln -s usr/$folder $folder; done
    echo root:x:0:0::/root:/bin/sh >etc/passwd
    echo root:x:0: >etc/group
    install -m 755 ../stand-in.sh opt/stand-in
    for program; do ln -s ../stand-in "opt/bin/$program"; done
    ssh-keygen -q -t ed25519 -N '' -C '' -f host_key
    ;;
enter)
    exec unshare --map-root-user --mount --net --uts --ipc --pid --kill-child sh "$0" inside "$2"
    ;;
inside)
    cd "$2"
    mount --bind /usr usr
    mount -o remount,bind,ro usr
    mount -t proc -o ro proc proc
    for device in null zero urandom; do
        [ -e dev/$device ] || : >dev/$device
        mount --bind /dev/$device dev/$device
    done
    exec chroot . env -i HOME=/root PATH=/opt/bin:$PATH sh -c "$SSH_ORIGINAL_COMMAND"
    ;;
esac
