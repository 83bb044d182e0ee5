//! Reading the system's small text files, for which absence is an ordinary answer.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

/// The top of the file system: the real one, or a folder that stands in for another system.
pub struct Root(pub PathBuf);

impl Root {
    pub fn system() -> Root {
        Root("/".into())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.join(path.trim_start_matches('/'))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// Without the space around it. An empty file is the same as none.
    pub fn read(&self, path: &str) -> Option<String> {
        // The kernel's files do not know their length, so asking for it would be a wasted call.
        let mut bytes = Vec::with_capacity(4096);
        File::open(self.path(path)).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim().to_string()).filter(|text| !text.is_empty())
    }

    /// Empty if there is no such file.
    pub fn text(&self, path: &str) -> String {
        self.read(path).unwrap_or_default()
    }

    pub fn number(&self, path: &str) -> Option<i64> {
        self.read(path)?.parse().ok()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// The last part of what a link points at.
    pub fn link_name(&self, path: &str) -> Option<String> {
        Some(self.path(path).read_link().ok()?.file_name()?.to_string_lossy().into())
    }

    /// A file of `NAME="value"` lines, such as `os-release`.
    pub fn assignments(&self, path: &str) -> HashMap<String, String> {
        let text = self.text(path);
        let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        pairs.map(|(name, value)| (name.trim().into(), value.trim().trim_matches(['"', '\'']).into())).collect()
    }
}

/// The `name: value` lines of files such as `/proc/cpuinfo`.
pub fn labelled(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim()))
}

#[cfg(test)]
impl Root {
    /// A system that has only these files. It lasts as long as the scratch folder.
    pub fn with_files(files: &[(&str, &str)]) -> (Root, crate::modules::testing::Scratch) {
        let scratch = crate::modules::testing::Scratch::default();
        files.iter().for_each(|(path, text)| scratch.write(path.trim_start_matches('/'), text));
        (Root(scratch.path("")), scratch)
    }
}
