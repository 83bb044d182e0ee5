//! Linux. `macos.rs` has the same items.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use rustix::fs::{FallocateFlags, IFlags, MemfdFlags, fallocate, ioctl_getflags, ioctl_setflags, memfd_create};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, sockopt};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

pub const IS_MACOS: bool = false;

/// Under an emulator such as qemu-user, `/proc/PID/exe` is the emulator, and only opening our own gives this program.
static PROGRAM: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/exe").ok());

/// Starts another helper like this one.
pub fn own_helper() -> io::Result<Command> {
    let mut command = Command::new(own_program().ok_or(io::ErrorKind::NotFound)?);
    command.arg0("runbook-helper");
    Ok(command)
}

/// The same as shell code for another user, which does nothing if that user may not run the very file.
pub fn own_helper_in_shell() -> Option<String> {
    own_program().map(|path| format!("[ -x {path} ] && exec {path};"))
}

/// A name for the file that this process runs, which holds even if the file is replaced, or is only in memory.
pub fn own_program() -> Option<String> {
    // `/proc` may number processes otherwise than this process's own namespace does.
    let process = fs::read_link("/proc/self").ok()?;
    Some(format!("/proc/{}/fd/{}", process.display(), PROGRAM.as_ref()?.as_raw_fd()))
}

/// The folder that holds this helper. One that runs from memory has a name that leads nowhere.
pub fn helper_folder() -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.canonicalize()?.with_file_name(""))
}

/// Names the process for `ps`, and takes hold of its file while the path that started it still leads there.
pub fn begin_as_helper() {
    LazyLock::force(&PROGRAM);
    let _ = rustix::thread::set_name(c"runbook-helper");
}

/// For a child before its exec. Our own descriptors close anyway; this catches inherited ones, on kernels that can.
pub fn close_inherited_on_exec() {
    // SAFETY: the call only sets flags on descriptors, and is async-signal-safe.
    unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// A new terminal's master and slave.
pub fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags)?;
    unlockpt(&master)?;
    let slave = ioctl_tiocgptpeer(&master, flags)?;
    Ok((master, slave))
}

/// A file that is on no disk, and can be run.
pub fn memory_file(content: &[u8]) -> io::Result<File> {
    let create = |flags| memfd_create("runbook-helper", MemfdFlags::CLOEXEC | flags);
    // Since Linux 6.3 a system may want to be told that the file is a program; older kernels reject the flag.
    let mut file = File::from(create(MemfdFlags::EXEC).or_else(|_| create(MemfdFlags::empty()))?);
    file.write_all(content)?;
    Ok(file)
}

/// Sets space aside without changing the file's length.
pub fn reserve_space(file: &File, length: u64) -> rustix::io::Result<()> {
    fallocate(file, FallocateFlags::KEEP_SIZE, 0, length)
}

/// Has the disk begin on what was written so far. If this fails, the sync does the work and reports the trouble.
pub fn start_syncing(file: &File) {
    // SAFETY: the descriptor is open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

/// The flags that `lsattr` shows.
pub fn inode_flags(file: &File) -> io::Result<u32> {
    Ok(ioctl_getflags(file)?.bits())
}

pub fn set_inode_flags(file: &File, flags: u32) -> io::Result<()> {
    Ok(ioctl_setflags(file, IFlags::from_bits_retain(flags))?)
}

/// The generation number, where the file system keeps one.
pub fn inode_version(file: &File) -> Option<u32> {
    // The request is declared with a `long`, though file systems write an `int`.
    let mut version = [0u32; 2];
    // SAFETY: the descriptor is open and the buffer is as large as the request says.
    let status = unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETVERSION, version.as_mut_ptr()) };
    (status == 0).then_some(version[0])
}

/// The call that reads the umask also sets it, under the feet of other threads, so `/proc` is asked instead.
pub fn umask() -> Option<u32> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}

/// How many processors this process may run on.
pub fn allowed_processors() -> Option<usize> {
    rustix::thread::sched_getaffinity(None).ok().map(|allowed| allowed.count() as usize)
}

/// Has a TCP socket acknowledge what has come without the usual delay. Failing costs only time.
pub fn acknowledge_at_once(socket: impl AsFd) {
    let _ = sockopt::set_tcp_quickack(socket, true);
}

pub fn routing_socket() -> io::Result<OwnedFd> {
    Ok(socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?)
}

/// A line as in `/etc/passwd` or `/etc/group`, from the C library. A static helper must not ask it, and runs `getent`.
pub fn account_entry(_database: &str, _name_or_id: &str) -> Option<String> {
    None
}
