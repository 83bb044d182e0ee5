//! What the controller has to copy, described so that the host can tell which contents it needs.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// Where it came from, for results and diffs.
    pub source: String,
    pub shape: Shape,
    /// The content of each is the payload at the same position.
    pub files: Vec<FileEntry>,
    pub folders: Vec<String>,
    /// Each name with its target.
    pub links: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// One file that has no name of its own.
    Content,
    File,
    Tree,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FileEntry {
    /// Relative to the destination.
    pub name: String,
    pub size: u64,
    /// SHA-1, which playbooks get as `checksum`.
    pub checksum: String,
    pub mode: u32,
    /// It holds something from a vault, so no diff may show it, or the older secret that it replaces.
    pub secret: bool,
}

impl Manifest {
    pub fn new(source: impl Into<String>, shape: Shape) -> Manifest {
        Manifest { source: source.into(), shape, files: Vec::new(), folders: Vec::new(), links: Vec::new() }
    }
}
