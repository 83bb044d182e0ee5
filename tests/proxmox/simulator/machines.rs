//! A SOCKS5 proxy that leads to the node's sshd and to the running guests, and nowhere else.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use super::Cluster;
use crate::support::{Sshd, shell_in};

/// The programs that `stand-in.sh` plays in a guest.
const STAND_INS: &str =
    "apt-get apt-mark cloud-init containerd curl kubeadm kubectl modprobe sudo swapoff sysctl systemctl";

pub struct Machines {
    folder: PathBuf,
    node_port: u16,
    cluster: Arc<Mutex<Cluster>>,
    unpacking: Mutex<()>,
}

impl Machines {
    pub fn new(sshd: &Sshd, cluster: Arc<Mutex<Cluster>>) -> Machines {
        sshd.write("guest.sh", include_str!("guest.sh"));
        sshd.write("stand-in.sh", include_str!("stand-in.sh"));
        Machines { folder: sshd.path(""), node_port: sshd.port, cluster, unpacking: Mutex::default() }
    }

    pub fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let (host, port) = destination(&mut client)?;
        let is_node = host == "127.0.0.1" && port == self.node_port;
        let guest = self.guest_at(&host).filter(|_| port == 22);
        let unreachable = 4;
        client.write_all(&[5, if is_node || guest.is_some() { 0 } else { unreachable }, 0, 1, 0, 0, 0, 0, 0, 0])?;
        match guest {
            Some(serial) => self.log_in(serial, client),
            None if is_node => relay(client, TcpStream::connect((Ipv4Addr::LOCALHOST, port))?),
            None => Ok(()),
        }
    }

    fn guest_at(&self, address: &str) -> Option<u64> {
        let cluster = self.cluster.lock().unwrap();
        cluster.vms.values().find(|vm| vm.started.is_some() && vm.address() == address).map(|vm| vm.serial)
    }

    /// Each guest has a host key and a root folder of its own.
    fn log_in(&self, serial: u64, client: TcpStream) -> io::Result<()> {
        let (shared, root) = (self.folder.display(), self.folder.join(format!("guest-{serial}")));
        let unpacking = self.unpacking.lock().unwrap();
        if fs::create_dir(&root).is_ok() {
            shell_in(&root, &format!("sh ../guest.sh unpack {STAND_INS}"));
            let config = format!(
                "HostKey {0}/host_key\nAuthorizedKeysFile {shared}/authorized_keys\nStrictModes no\nUsePAM no\n\
                 PasswordAuthentication no\nDisableForwarding yes\nSetEnv HOME={shared}/home\n\
                 ForceCommand sh {shared}/guest.sh enter {0}\n",
                root.display()
            );
            fs::write(root.join("sshd_config"), config)?;
        }
        drop(unpacking);
        let mut sshd = Command::new("/usr/sbin/sshd");
        sshd.args(["-i", "-f"]).arg(root.join("sshd_config")).arg("-E").arg(root.join("log")).stderr(Stdio::null());
        sshd.stdin(OwnedFd::from(client.try_clone()?)).stdout(OwnedFd::from(client)).status().map(drop)
    }
}

fn destination(client: &mut TcpStream) -> io::Result<(String, u16)> {
    let mut replies = client.try_clone()?;
    let mut take = |count: u8| {
        let mut bytes = vec![0; count.into()];
        client.read_exact(&mut bytes).map(|()| bytes)
    };
    take(2).and_then(|greeting| take(greeting[1]))?;
    replies.write_all(&[5, 0])?;
    let host = match take(4)?[3] {
        1 => take(4)?.iter().map(u8::to_string).collect::<Vec<_>>().join("."),
        3 => String::from_utf8_lossy(&take(1).and_then(|length| take(length[0]))?).into(),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    take(2).map(|port| (host, u16::from_be_bytes([port[0], port[1]])))
}

fn relay(one: TcpStream, other: TcpStream) -> io::Result<()> {
    other.set_nodelay(true)?;
    let pour =
        |mut from: &TcpStream, mut to: &TcpStream| io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write));
    std::thread::scope(|scope| {
        scope.spawn(|| pour(&one, &other));
        pour(&other, &one)
    })
}
