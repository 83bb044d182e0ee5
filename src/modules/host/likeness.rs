//! Making a new file look like an existing one.

use std::fs::{File, FileTimes, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr, listxattr};

/// Signatures of the old content, which would make the new content unreadable.
const SIGNATURES: [&[u8]; 2] = [b"security.ima", b"security.evm"];

/// As much of it as this user may give away.
pub fn copy_ownership(model: &Metadata, file: &File) -> io::Result<()> {
    match fchown(file, Some(model.uid()), Some(model.gid())).or_else(|_| fchown(file, None, Some(model.gid()))) {
        // An id from outside a user namespace is invalid within it.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) => Ok(()),
        result => result,
    }
}

/// The mode and the extended attributes, which hold access lists, capabilities and the SELinux label.
/// Attributes that this user or file system cannot set are left out, as `cp -a` leaves them.
pub fn copy_permissions(model: &Path, file: &File) -> io::Result<()> {
    const KERNEL_LIMIT: usize = 64 << 10;
    // The folder's default access list must not let in anyone whom the model kept out.
    let _ = fremovexattr(file, "system.posix_acl_access");
    let (mut names, mut value) = (vec![0; KERNEL_LIMIT], vec![0; KERNEL_LIMIT]);
    let length = listxattr(model, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty() && !SIGNATURES.contains(name)) {
        if let Ok(length) = getxattr(model, name, &mut value[..]) {
            let _ = fsetxattr(file, name, &value[..length], XattrFlags::empty());
        }
    }
    tolerating_fixed_modes(file.set_permissions(model.metadata()?.permissions()))
}

pub fn copy_times(model: &Metadata, file: &File) -> io::Result<()> {
    file.set_times(FileTimes::new().set_accessed(model.accessed()?).set_modified(model.modified()?))
}

/// On FAT and some network shares the mount decides every mode, and refuses to change one even for the owner.
pub fn tolerating_fixed_modes(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}
