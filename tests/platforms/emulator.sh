# Follows `sandbox.sh`. Lets the host run programs for $FOREIGN under qemu-user, and has it call itself what the file
# `machine` says. $ELF_MACHINE is that architecture's number, in hexadecimal.
echo "$FOREIGN" >/run/scratch/machine
mount --bind /run/scratch/machine /proc/sys/kernel/arch
printf '%s\n' '#!/bin/sh' 'echo "$@" >>/tmp/uname-calls' 'echo "Linux $(cat /run/scratch/machine)"' >/run/uname
chmod 755 /run/uname
install -m 666 /dev/null /tmp/uname-calls
mount --bind /run/uname "$(command -v uname)"

# Since Linux 6.7 a user namespace has a binfmt_misc of its own. Older kernels refuse the mount, so the machine's is
# never touched. The namespace maps every id to itself, and sshd waits for that.
mkdir /run/binfmt
mkfifo /run/unshared /run/mapped
{
    read -r process </run/unshared
    for map in uid_map gid_map; do echo '0 0 4294967295' >"/proc/$process/$map"; done
    echo >/run/mapped
} &
cat >/run/emulate <<EOS
mount -t binfmt_misc none /run/binfmt
printf %s ':qemu:M:18:\\x$ELF_MACHINE\\x00::$(command -v "qemu-$FOREIGN"):' >/run/binfmt/register
exec "\$@"
EOS
set -- unshare --user --mount sh -ec 'echo $$ >/run/unshared; read -r _ </run/mapped; exec sh -e /run/emulate "$@"' - "$@"
