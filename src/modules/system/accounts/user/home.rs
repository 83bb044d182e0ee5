//! Making a home folder that the account tools do not make.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::path::Path;

use crate::modules::framework::{Explain, Result};
use crate::modules::host::root::Root;
use crate::modules::host::{accounts::User, leftovers};

/// Homes by convention for accounts that have none.
const NOWHERE: [&str; 4] = ["", "/nonexistent", "/dev/null", "/var/empty"];

pub fn is_missing(home: &str) -> bool {
    !NOWHERE.contains(&home) && !Path::new(home).exists()
}

/// Copies the skeleton. The folder is the user's only at the end, so they cannot redirect the copying, and gets its
/// name only then, since a later run would take half a home for a whole one.
pub fn make(user: &User, skeleton: Option<&str>) -> Result<()> {
    let (home, skeleton) = (Path::new(&user.home), Path::new(skeleton.unwrap_or("/etc/skel")));
    let make = || {
        let parent = home.parent().unwrap_or(home);
        fs::create_dir_all(parent)?;
        let mut folder = leftovers::private_folder(parent)?;
        if skeleton.is_dir() {
            copy_contents(skeleton, folder.path(), user)?;
        }
        fs::set_permissions(&folder, Permissions::from_mode(mode(&Root::system().text("/etc/login.defs"))))?;
        lchown(&folder, Some(user.uid), Some(user.gid))?;
        fs::rename(&folder, home).map(|()| folder.disable_cleanup(true))
    };
    make().could_not("create", &user.home)
}

fn copy_contents(from: &Path, to: &Path, user: &User) -> io::Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let (source, copy, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        if kind.is_symlink() {
            symlink(source.read_link()?, &copy)?;
        } else if kind.is_dir() {
            fs::create_dir(&copy)?;
            copy_contents(&source, &copy, user)?;
            fs::set_permissions(&copy, entry.metadata()?.permissions())?;
        } else if kind.is_file() {
            fs::copy(&source, &copy)?;
            fs::File::open(&copy)?.sync_all()?;
        } else {
            continue;
        }
        lchown(&copy, Some(user.uid), Some(user.gid))?;
    }
    Ok(())
}

fn mode(login_defs: &str) -> u32 {
    let setting = |name| {
        let mut values = login_defs.lines().filter_map(|line| line.strip_prefix(name));
        values.find_map(|digits: &str| u32::from_str_radix(digits.trim(), 8).ok())
    };
    setting("HOME_MODE").unwrap_or_else(|| 0o777 & !setting("UMASK").unwrap_or(0o022))
}

#[cfg(test)]
mod tests {
    use rustix::process::{getgid, getuid};

    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn the_mode_follows_login_defs() {
        for (text, expected) in
            [("", 0o755), ("#HOME_MODE 0700\nUMASK\t027", 0o750), ("UMASK 022\nHOME_MODE 0700", 0o700)]
        {
            assert_eq!(mode(text), expected);
        }
    }

    #[test]
    fn copies_the_skeleton_with_its_links_and_modes() {
        let scratch = Scratch::default();
        scratch.write("skel/.config/app", "text");
        scratch.set_mode("skel/.config", 0o700);
        symlink("nowhere", scratch.path("skel/link")).unwrap();
        let line = format!("a:x:{}:{}::{}:", getuid().as_raw(), getgid().as_raw(), scratch.path("deep/a").display());
        make(&User::parse(&line).unwrap(), scratch.path("skel").to_str()).unwrap();
        assert_eq!((&*scratch.read("deep/a/.config/app"), scratch.mode("deep/a/.config")), ("text", 0o700));
        assert!(scratch.path("deep/a/link").is_symlink());
    }

    #[test]
    fn a_home_that_cannot_be_finished_is_not_begun() {
        let scratch = Scratch::default();
        // Each name fits in a path under the skeleton, but not under the home.
        let long = |depth| vec!["x".repeat(200); depth].join("/");
        scratch.write(&format!("skel/{}", long(12)), "");
        let home = scratch.path(&long(12)).join("a");
        let line = format!("a:x:{}:{}::{}:", getuid().as_raw(), getgid().as_raw(), home.display());
        assert!(make(&User::parse(&line).unwrap(), scratch.path("skel").to_str()).is_err());
        assert_eq!(home.parent().unwrap().read_dir().unwrap().count(), 0);
    }
}
