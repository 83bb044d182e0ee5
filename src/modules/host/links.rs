//! Making a link where something else may be.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::diff::Changes;
use super::leftovers::Temporary;
use super::paths::Presence;
use crate::modules::framework::{Context, Explain, Failure, HostPath, Result, os_error};

/// Makes `path` a symbolic link to `target`, in place of a file, another link or an empty folder.
pub fn ensure_symbolic(context: &Context, path: &HostPath, target: &Path) -> Result<Changes> {
    let mut changes = Changes::default();
    match Presence::at(path)? {
        Presence::Link => match path.read_link().could_not("read the link", path)? {
            current if current.as_os_str() == target.as_os_str() => return Ok(changes),
            current => changes.record("src", current.to_string_lossy(), target.to_string_lossy()),
        },
        Presence::Directory if path.read_dir().could_not("list", path)?.next().is_some() => {
            let message = format!("the directory {path} is not empty, refusing to convert it");
            return Err(Failure::new(message).with("path", path));
        }
        other => changes.record("state", other.to_string(), "link"),
    }
    if !context.check {
        put(path, |link| symlink(target, link))?;
    }
    Ok(changes)
}

/// Has `make` create a link at `path`. If the name is taken, the link is made beside it and renamed over it.
pub fn put(path: &HostPath, make: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
    let replace = |is_directory| {
        let folder = path.folder();
        let link = tempfile::Builder::new().prefix(&Temporary::File.prefix_in(&folder)).make_in(folder, &make)?;
        if is_directory {
            std::fs::remove_dir(path)?;
        }
        Ok(link.persist(path)?)
    };
    let (verb, made): (_, io::Result<()>) = match Presence::at(path)? {
        Presence::Absent => ("linking", make(path)),
        taken => ("replacing", replace(taken == Presence::Directory)),
    };
    made.map_err(|error| Failure::new(format!("Error while {verb}: {}: '{path}'", os_error(&error))).with("path", path))
}
