//! Shell wildcards, as Python's `fnmatch` and `glob` read them.

use std::fs;
use std::path::{Path, PathBuf};

use glob::Pattern;

/// `*`, `?` and `[...]`. Any text is a valid pattern.
pub struct Wildcard(Pattern);

impl Wildcard {
    pub fn new(pattern: &str) -> Wildcard {
        // `**` means no more than `*` here, and an unclosed bracket is an ordinary character.
        let mut chars: Vec<char> = pattern.chars().collect();
        chars.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        let pattern = String::from_iter(chars);
        Wildcard(Pattern::new(&pattern).or_else(|_| Pattern::new(&pattern.replace('[', "[[]"))).unwrap_or_default())
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}

/// The paths that match, from `start` if the pattern is relative. A wildcard does not match a leading dot.
pub fn expand(start: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![if pattern.starts_with('/') { "/".into() } else { start.to_path_buf() }];
    for part in pattern.split('/') {
        found = if part.contains(['*', '?', '[']) {
            found.iter().flat_map(|folder| matching_entries(folder, part)).collect()
        } else {
            found.iter().map(|folder| folder.join(part)).collect()
        };
    }
    found.retain(|path| path.symlink_metadata().is_ok());
    found.sort();
    found
}

fn matching_entries(folder: &Path, part: &str) -> Vec<PathBuf> {
    let wildcard = Wildcard::new(part);
    let wanted = |name: &str| wildcard.matches(name) && (part.starts_with('.') || !name.starts_with('.'));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| wanted(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect()
}
