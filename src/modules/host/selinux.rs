//! SELinux labels, through the extended attribute that holds them.

use std::io;
use std::path::Path;

use rustix::fs::{XattrFlags, lgetxattr, lsetxattr};
use rustix::io::Errno;

use crate::modules::framework::Context;

const ATTRIBUTE: &str = "security.selinux";

/// User, role, type and level; each is a name, `_default` for what the policy says, or left as it is.
pub type Request<'a> = [Option<&'a str>; 4];

pub fn is_enabled() -> bool {
    Path::new("/sys/fs/selinux/enforce").exists()
}

/// The label of the path itself, where SELinux is enabled.
pub fn label(path: &Path) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = is_enabled().then(|| lgetxattr(path, ATTRIBUTE, &mut buffer[..]).ok())??;
    Some(String::from_utf8_lossy(&buffer[..length]).trim_end_matches('\0').into())
}

/// False on a file system such as NFS or FAT, whose mount decides the label of every file.
pub fn set_label(path: &Path, label: &str) -> io::Result<bool> {
    match lsetxattr(path, ATTRIBUTE, format!("{label}\0").as_bytes(), XattrFlags::empty()) {
        Err(Errno::OPNOTSUPP) => Ok(false),
        result => Ok(result.map(|()| true)?),
    }
}

/// The label that the policy gives to a path.
pub fn default_label(context: &Context, path: &Path) -> Option<String> {
    let lookup = is_enabled().then(|| context.tool("matchpathcon").ok())??;
    let output = lookup.args(["-n", "--"]).arg(std::path::absolute(path).ok()?).succeed().ok()?;
    Some(output.stdout.trim().to_string()).filter(|label| label.contains(':'))
}

pub fn parts(label: &str) -> Vec<&str> {
    label.splitn(4, ':').collect()
}

/// The label with the requested parts replaced.
pub fn relabel(label: &str, request: Request, default: Option<&str>) -> String {
    let default = default.map(parts).unwrap_or_default();
    let choose = |(index, current)| match request[index] {
        Some("_default") => default.get(index).copied().unwrap_or(current),
        wanted => wanted.unwrap_or(current),
    };
    parts(label).into_iter().enumerate().map(choose).collect::<Vec<_>>().join(":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_requested_parts_change() {
        let request = [Some("_default"), None, Some("etc_t"), None];
        let relabelled = relabel("user_u:object_r:tmp_t:s0:c1,c2", request, Some("system_u:r:t:s0"));
        assert_eq!(relabelled, "system_u:object_r:etc_t:s0:c1,c2");
    }
}
