//! Listing a folder that is to be copied.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::paths::identity;
use crate::modules::framework::{Explain, Failure, Result};

pub struct Node {
    /// From the top of the tree.
    pub name: PathBuf,
    /// Of the link's target where a link was followed.
    pub metadata: Metadata,
}

/// The files, folders and links under `top`, by name, each folder before its contents. With `follow`, a link
/// stands for its target, unless that is missing or would lead back into the link.
pub fn list(top: &Path, follow: bool) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    let mut ancestors = vec![identity(&top.metadata().could_not("read", top.display())?)];
    let mut pending = entries(top, Path::new("")).could_not("list", top.display())?;
    while let Some(name) = pending.pop() {
        let path = top.join(&name);
        ancestors.truncate(name.components().count());
        let mut metadata = path.symlink_metadata().could_not("read", path.display())?;
        if follow && metadata.is_symlink() {
            metadata = path.metadata().ok().filter(|target| !ancestors.contains(&identity(target))).unwrap_or(metadata);
        }
        if metadata.is_dir() {
            ancestors.push(identity(&metadata));
            pending.extend(entries(top, &name).could_not("list", path.display())?);
        } else if !metadata.is_file() && !metadata.is_symlink() {
            return Err(Failure::new(format!("Cannot copy invalid source '{}': not a file", path.display())));
        }
        nodes.push(Node { name, metadata });
    }
    Ok(nodes)
}

/// Last name first, to be taken off a stack.
fn entries(top: &Path, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let names = fs::read_dir(top.join(folder))?.map(|entry| Ok(folder.join(entry?.file_name())));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort_by(|a, b| b.cmp(a));
    Ok(names)
}
