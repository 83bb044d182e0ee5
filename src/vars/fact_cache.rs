//! The `jsonfile` fact cache: one private JSON file for each host.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::data::json::{self, Style};
use crate::data::{Diagnostic, Map, Result, warn};
use crate::settings::{FactCaching, Settings};

pub(super) struct FactCache {
    folder: PathBuf,
    prefix: String,
    /// None keeps facts for ever.
    lifetime: Option<Duration>,
}

impl FactCache {
    pub fn open(settings: &Settings) -> Result<Option<FactCache>> {
        if settings.fact_caching != FactCaching::JsonFile {
            return Ok(None);
        }
        let folder = settings.fact_caching_connection.clone().ok_or_else(|| {
            Diagnostic::new("the jsonfile fact cache has no folder").help("set fact_caching_connection to one")
        })?;
        std::fs::create_dir_all(&folder)
            .map_err(|error| Diagnostic::new(format!("cannot create the fact cache {}: {error}", folder.display())))?;
        Ok(Some(FactCache {
            folder,
            prefix: settings.fact_caching_prefix.clone(),
            lifetime: Some(Duration::from_secs(settings.fact_caching_timeout)).filter(|time| !time.is_zero()),
        }))
    }

    /// What is read is data: a cached fact is never rendered.
    pub fn read(&self, host: &str) -> Option<Map> {
        let path = self.path(host);
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if self.lifetime.is_some_and(|lifetime| age > lifetime) {
            return None;
        }
        let facts = json::parse(&std::fs::read_to_string(&path).ok()?).ok().and_then(|facts| facts.as_map().cloned());
        if facts.is_none() {
            warn(Diagnostic::new(format!("the cached facts in {} are damaged and were not used", path.display())));
        }
        facts
    }

    pub fn write(&self, host: &str, facts: &Map) {
        let style = Style { indent: Some("    ".into()), sort_keys: true, ..Style::default() };
        let replace = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(json::dump(&facts.clone().into(), &style).as_bytes())?;
            Ok(file.persist(self.path(host)).map(drop)?)
        };
        if let Err(error) = replace() {
            warn(Diagnostic::new(format!("cannot cache facts in {}: {error}", self.folder.display())));
        }
    }

    pub fn remove(&self, host: &str) {
        match std::fs::remove_file(self.path(host)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                warn(Diagnostic::new(format!("cannot remove the cached facts of {host}: {error}")));
            }
            _ => {}
        }
    }

    /// A host's name may come from another host, through `add_host`, so it must not lead out of the folder.
    fn path(&self, host: &str) -> PathBuf {
        self.folder.join(format!("{}{}", self.prefix, host.replace('/', "%2F")))
    }
}
