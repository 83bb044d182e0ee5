//! macOS, where the controller is its own helper. `linux.rs` says what each item is for.

use std::env::current_exe;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::Command;

use nix::unistd::{Gid, Group, Uid, User};

use super::HELPER_FLAG;
use crate::compat::shell_words::quote;

pub const IS_MACOS: bool = true;

pub fn own_helper() -> io::Result<Command> {
    let mut command = Command::new(current_exe()?);
    command.arg(HELPER_FLAG);
    Ok(command)
}

pub fn own_helper_in_shell() -> Option<String> {
    let path = quote(&own_program()?);
    Some(format!("[ -x {path} ] && exec {path} {HELPER_FLAG};"))
}

pub fn own_program() -> Option<String> {
    current_exe().ok()?.into_os_string().into_string().ok()
}

/// The controller's own folder is no place for scratch files.
pub fn helper_folder() -> io::Result<PathBuf> {
    Ok(std::env::temp_dir())
}

pub fn begin_as_helper() {}

pub fn close_inherited_on_exec() {}

/// `poll` does not work on terminals here.
pub fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    Err(unsupported("becoming another user through a terminal"))
}

pub fn memory_file(_content: &[u8]) -> io::Result<File> {
    Err(unsupported("a file that is kept in memory alone"))
}

pub fn reserve_space(_file: &File, _length: u64) -> rustix::io::Result<()> {
    Err(rustix::io::Errno::OPNOTSUPP)
}

pub fn start_syncing(_file: &File) {}

pub fn inode_flags(_file: &File) -> io::Result<u32> {
    Err(unsupported("the attributes parameter"))
}

pub fn set_inode_flags(file: &File, _flags: u32) -> io::Result<()> {
    inode_flags(file).map(drop)
}

pub fn inode_version(_file: &File) -> Option<u32> {
    None
}

pub fn umask() -> Option<u32> {
    let output = Command::new("/bin/sh").args(["-c", "umask"]).output().ok()?;
    u32::from_str_radix(str::from_utf8(&output.stdout).ok()?.trim(), 8).ok()
}

pub fn allowed_processors() -> Option<usize> {
    std::thread::available_parallelism().ok().map(usize::from)
}

pub fn acknowledge_at_once(_socket: impl AsFd) {}

pub fn routing_socket() -> io::Result<OwnedFd> {
    Err(unsupported("netlink"))
}

/// People's accounts are in Open Directory, not in the files.
pub fn account_entry(database: &str, name_or_id: &str) -> Option<String> {
    let id = name_or_id.parse().ok();
    if database == "group" {
        let found = id.map_or_else(|| Group::from_name(name_or_id), |id| Group::from_gid(Gid::from_raw(id)));
        return found.ok()?.map(|group| format!("{}:*:{}:{}", group.name, group.gid, group.mem.join(",")));
    }
    let found = id.map_or_else(|| User::from_name(name_or_id), |id| User::from_uid(Uid::from_raw(id)));
    let User { name, uid, gid, gecos, dir, shell, .. } = found.ok()??;
    let comment = gecos.to_string_lossy().replace(':', " ");
    Some(format!("{name}:*:{uid}:{gid}:{comment}:{}:{}", dir.display(), shell.display()))
}

fn unsupported(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, format!("{what} is not supported on macOS"))
}
