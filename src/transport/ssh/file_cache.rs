//! Parses a file once per run, and again only if it changes, as when a task has added a host key.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::wire::lock;

type Version = (u64, u64, i64, i64);

pub struct FileCache<T>(Mutex<HashMap<PathBuf, (Version, Arc<T>)>>);

impl<T> Default for FileCache<T> {
    fn default() -> Self {
        FileCache(Mutex::default())
    }
}

impl<T> FileCache<T> {
    pub fn get(&self, path: &Path, parse: impl FnOnce(&str, &Metadata) -> T) -> io::Result<Arc<T>> {
        let metadata = fs::metadata(path)?;
        let version = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        let mut files = lock(&self.0);
        // A pipe can be read only once.
        if let Some((_, parsed)) = files.get(path).filter(|(known, _)| *known == version || !metadata.is_file()) {
            return Ok(parsed.clone());
        }
        let bytes = fs::read(path)?;
        let parsed = Arc::new(parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'), &metadata));
        files.insert(path.into(), (version, parsed.clone()));
        Ok(parsed)
    }
}
