//! What must hold for any input to each parser. The property tests and the fuzz targets call the same `check`.

pub mod frames;
pub mod host_patterns;
pub mod ini_inventory;
pub mod key_values;
pub mod known_hosts;
pub mod modes;
pub mod templates;
pub mod yaml;

use std::path::PathBuf;

use runbook::data::{Kind, Value};
use tempfile::TempDir;

/// The text as Notepad saves it, unless it has a carriage return or a byte order mark of its own.
fn saved_on_windows(text: &str) -> Option<String> {
    (!text.contains(['\r', '\u{feff}'])).then(|| format!("\u{feff}{}", text.replace('\n', "\r\n")))
}

/// A value and everything in it, keys included.
fn parts(value: &Value) -> impl Iterator<Item = &Value> {
    let mut waiting = vec![value];
    std::iter::from_fn(move || {
        let part = waiting.pop()?;
        match &part.kind {
            Kind::List(items) => waiting.extend(items.iter()),
            Kind::Map(map) => waiting.extend(map.keys().chain(map.values())),
            _ => {}
        }
        Some(part)
    })
}

/// A file that nothing may execute, alone in a folder of this thread's.
fn scratch_file(name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    thread_local! {
        static FOLDER: TempDir = tempfile::tempdir().unwrap();
    }
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, content).unwrap();
    path
}
