//! Finds `ansible.cfg` and reads it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::origins::Variable;
use crate::compat::ini::{Dialect, Ini, Mistake};
use crate::data::{Diagnostic, Loader, Result, Source, path, warn};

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
    pub source: &'static Source,
    pub ini: Ini,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<ConfigFile> {
        if !path.extension().is_some_and(|extension| extension == "cfg" || extension == "ini") {
            return Err(Diagnostic::new(format!("Unsupported configuration file extension for {}", path.display()))
                .help("the name must end in .cfg or .ini"));
        }
        let source = Loader::default().read_source(path)?;
        let ini = Ini::parse(source.text(), Dialect { inline_comments: true, ..Dialect::default() });
        let complaint = |Mistake { offset, message }| {
            Diagnostic::new(message).context("Error reading config file").at(source.at(offset))
        };
        Ok(ConfigFile { source, ini: ini.map_err(complaint)? })
    }
}
