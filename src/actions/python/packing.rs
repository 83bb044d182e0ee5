//! A module's code, made ready once for all hosts.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::clients::python;
use crate::data::{Diagnostic, Kind, Map, Result, Value};
use crate::playbook::Style;

#[derive(Default)]
pub struct Packer {
    resolved: RefCell<HashMap<String, Resolved>>,
    packed: RefCell<HashMap<PathBuf, Rc<Packed>>>,
    common: OnceCell<Result<Common>>,
}

#[derive(Clone)]
pub struct Resolved {
    pub file: Option<PathBuf>,
    pub action: Option<String>,
}

#[derive(Clone)]
pub struct Code {
    pub hash: String,
    pub bytes: Arc<[u8]>,
}

pub struct Packed {
    pub style: Style,
    /// The words of its `#!` line.
    pub interpreter: Vec<String>,
    pub code: Vec<Code>,
    /// For Python: the name to import, and how it reads and writes JSON.
    pub import: String,
    pub profile: String,
    /// What Ansible adds to the arguments from its settings.
    pub settings: Map,
}

/// The part of Ansible's library that every Python module needs.
struct Common {
    code: Code,
    settings: Map,
}

impl Code {
    fn new(bytes: Arc<[u8]>) -> Code {
        Code { hash: hex::encode(Sha256::digest(&bytes)), bytes }
    }

    fn from_archive(packed: &Value) -> Result<Code> {
        match packed.get("archive").map(|archive| &archive.kind) {
            Some(Kind::Bytes(bytes)) => Ok(Code::new(bytes.clone())),
            _ => Err(Diagnostic::new("the module could not be packed")),
        }
    }
}

impl Packer {
    pub fn resolve(&self, name: &str) -> Result<Resolved> {
        if let Some(known) = self.resolved.borrow().get(name) {
            return Ok(known.clone());
        }
        let found = python::call("modules.resolve", Map::new().with("name", name))?;
        let part = |key| found.get(key).and_then(Value::as_str);
        let resolved = Resolved { file: part("file").map(Into::into), action: part("action").map(Into::into) };
        self.resolved.borrow_mut().insert(name.into(), resolved.clone());
        Ok(resolved)
    }

    pub fn pack(&self, file: &Path) -> Result<Rc<Packed>> {
        if let Some(known) = self.packed.borrow().get(file) {
            return Ok(known.clone());
        }
        let packed = Rc::new(self.read(file)?);
        self.packed.borrow_mut().insert(file.into(), packed.clone());
        Ok(packed)
    }

    fn read(&self, file: &Path) -> Result<Packed> {
        let source = std::fs::read(file).map_err(|error| Diagnostic::unreadable(file, &error))?;
        let style = Style::of(file, &source);
        let line = source.strip_prefix(b"#!").and_then(|rest| rest.split(|byte| *byte == b'\n').next());
        let interpreter =
            String::from_utf8_lossy(line.unwrap_or_default()).split_whitespace().map(Into::into).collect();
        let (import, profile, settings) = Default::default();
        let mut packed = Packed { style, interpreter, code: Vec::new(), import, profile, settings };
        match style {
            Style::PowerShell => {
                return Err(Diagnostic::new(format!("{} is for Windows, which is not supported", file.display())));
            }
            Style::Python => {
                let common = self.common.get_or_init(pack_common).as_ref().map_err(Clone::clone)?;
                let own = python::call("modules.pack", Map::new().with("file", &*file.to_string_lossy()))?;
                let part = |key| own.get(key).map(Value::to_string).unwrap_or_default();
                (packed.import, packed.profile, packed.settings) =
                    (part("name"), part("profile"), common.settings.clone());
                packed.code = vec![common.code.clone(), Code::from_archive(&own)?];
            }
            _ if style != Style::Binary && packed.interpreter.is_empty() => {
                let name = file.file_stem().unwrap_or_default().display();
                return Err(Diagnostic::new(format!("module ({name}) is missing interpreter line")));
            }
            _ => packed.code.push(Code::new(source.into())),
        }
        Ok(packed)
    }
}

fn pack_common() -> Result<Common> {
    let common = python::call("modules.pack_common", Map::new())?;
    let settings = common.get("arguments").and_then(Value::as_map).cloned().unwrap_or_default();
    Ok(Common { code: Code::from_archive(&common)?, settings })
}
