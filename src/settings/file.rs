//! Finds `ansible.cfg` and reads it in the dialect of Python's `configparser`.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::origins::Variable;
use crate::data::{Diagnostic, Loader, Origin, Result, Source, path, warn};

/// Its keys count as written in every other section.
pub const SHARED_SECTION: &str = "DEFAULT";

/// The first readable of `ANSIBLE_CONFIG`, `./ansible.cfg`, `~/.ansible.cfg` and `/etc/ansible/ansible.cfg`.
pub fn find(directory: &Path, variable: Variable) -> Option<PathBuf> {
    let resolve = |text: &str| path::resolve(text, directory, variable);
    let readable = |path: &PathBuf| rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok();
    let named = variable("ANSIBLE_CONFIG").map(|text| resolve(&text));
    let named = named.map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path });
    named
        .filter(readable)
        .or_else(|| Some(directory.join("ansible.cfg")).filter(|path| readable(path) && is_safe(directory)))
        .or_else(|| ["~/.ansible.cfg", "/etc/ansible/ansible.cfg"].into_iter().map(resolve).find(readable))
}

/// Anyone could have left a file in a folder that anyone can write to.
fn is_safe(directory: &Path) -> bool {
    let safe = directory.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o002 == 0);
    if !safe {
        let shown = directory.display();
        let warning = format!("running in a world writable directory ({shown}), ignoring it as an ansible.cfg source");
        warn(Diagnostic::new(warning).help("run 'chmod o-w .', or name the file in ANSIBLE_CONFIG"));
    }
    safe
}

pub struct ConfigFile {
    pub path: PathBuf,
    pub sections: Vec<Section>,
}

pub struct Section {
    pub name: String,
    pub origin: Origin,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub key: String,
    pub value: String,
    pub origin: Origin,
    indent: usize,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<ConfigFile> {
        if !path.extension().is_some_and(|extension| extension == "cfg" || extension == "ini") {
            return Err(Diagnostic::new(format!("Unsupported configuration file extension for {}", path.display()))
                .help("the name must end in .cfg or .ini"));
        }
        ConfigFile::parse(Loader::default().read_source(path)?)
    }

    fn parse(source: &'static Source) -> Result<ConfigFile> {
        let mut file = ConfigFile { path: source.path().into(), sections: Vec::new() };
        for (offset, line) in source.lines() {
            let content = without_comment(line).trim();
            if !content.is_empty() {
                let indent = line.len() - line.trim_start().len();
                let origin = source.at(offset + indent);
                file.add_line(content, indent, origin)
                    .map_err(|error| error.context("Error reading config file").at(origin))?;
            }
        }
        Ok(file)
    }

    fn add_line(&mut self, content: &str, indent: usize, origin: Origin) -> Result<()> {
        let last_entry = self.sections.last_mut().and_then(|section| section.entries.last_mut());
        if let Some(continued) = last_entry.filter(|entry| indent > entry.indent) {
            continued.value.extend(["\n", content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            if self.sections.iter().any(|section| section.name == name) {
                return Err(Diagnostic::new(format!("section '{name}' already exists")));
            }
            self.sections.push(Section { name: name.into(), origin, entries: Vec::new() });
        } else {
            let no_section = || Diagnostic::new("this line is in no section").help("put [defaults] above it");
            let section = self.sections.last_mut().ok_or_else(no_section)?;
            let (key, value) = content.split_once(['=', ':']).ok_or_else(|| Diagnostic::new("expected key = value"))?;
            let key = key.trim().to_lowercase();
            if section.entries.iter().any(|entry| entry.key == key) {
                return Err(Diagnostic::new(format!("option '{key}' in section '{}' already exists", section.name)));
            }
            section.entries.push(Entry { key, value: value.trim().into(), origin, indent });
        }
        Ok(())
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Entry> {
        let named = |name| self.sections.iter().find(|section| section.name == name);
        let own = named(section)?;
        [own]
            .into_iter()
            .chain(named(SHARED_SECTION))
            .flat_map(|section| &section.entries)
            .find(|entry| entry.key == key)
    }
}

/// `#` starts a comment only at the start of a line, `;` also after a space.
fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with(['#', ';']) {
        return "";
    }
    let start = line.match_indices(';').find(|&(at, _)| line[..at].ends_with(char::is_whitespace));
    start.map_or(line, |(at, _)| &line[..at])
}
