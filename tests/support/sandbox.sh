# Turns private mount, PID and UTS namespaces into a small host. It starts in the test's folder.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/scratch /run/sshd /run/etc /run/etc-work
mount --no-canonicalize --bind . /run/scratch
cd /
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc-work overlay /etc
for folder in /home /root /var/log /var/lib/sudo; do mount -t tmpfs -o mode=755 tmpfs $folder; done
for folder in /tmp /var/tmp /dev/shm; do mount -t tmpfs tmpfs $folder; done

echo sandbox >/proc/sys/kernel/hostname || hostname sandbox
echo '127.0.0.1 localhost sandbox' >/etc/hosts
: >/etc/environment
for user in alice bob carol; do
    # This machine may have a user of that name.
    sed -i "/^$user:/d" /etc/passwd /etc/shadow /etc/group /etc/gshadow
    useradd --create-home --no-log-init --shell /bin/sh $user
done
printf "%s:$PASSWORD\n" alice bob carol root | chpasswd --crypt-method SHA512
printf '%s\n' 'Defaults env_reset, !fqdn, !syslog, secure_path=/usr/sbin:/usr/bin' \
    'alice ALL=(ALL) NOPASSWD:ALL' 'bob ALL=(ALL) ALL' >/etc/sudoers
