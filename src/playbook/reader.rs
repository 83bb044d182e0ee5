//! What reading a playbook needs at hand, and how it can fail.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::{Catalog, Level};
use crate::data::{Diagnostic, Kind, Map, Origin, Result, Value};
use crate::settings::Settings;
use crate::template::{Scope, Templar, is_template};

/// Ansible tells these apart by exit code, and only something missing, such as an included file, can be rescued.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
    #[error(transparent)]
    Missing(Diagnostic),
}

impl From<LoadError> for Diagnostic {
    fn from(error: LoadError) -> Diagnostic {
        let (LoadError::Invalid(diagnostic) | LoadError::Missing(diagnostic)) = error;
        diagnostic
    }
}

pub(super) type Loaded<T> = Result<T, LoadError>;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub templar: &'a Templar,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    /// The variables known at a level before there is a host.
    pub scope_at: &'a dyn Fn(&Rc<Level>) -> Result<Scope>,
}

impl Reader<'_> {
    pub(super) fn load(&self, path: &Path) -> Loaded<Value> {
        let loader = self.templar.loader();
        Ok(loader.parse(loader.read_source(path).map_err(LoadError::Missing)?)?)
    }

    /// Renders what must be known while loading, such as the path of an import.
    pub(super) fn render_early(&self, value: &Value, level: &Rc<Level>) -> Result<Value> {
        if !is_template(value) {
            return Ok(value.clone());
        }
        match self.templar.render(value, &(self.scope_at)(level)?) {
            Ok(rendered) => Ok(rendered.unwrap_or_default().at(value.origin)),
            Err(error) if error.undefined => Err(error.help(
                "this is read before any host is chosen, so it can use only play, role and extra variables; \
                 include_tasks and include_role can use a host's",
            )),
            Err(error) => Err(error),
        }
    }
}

pub(super) fn expect_map<'v>(value: &'v Value, what: &str) -> Result<&'v Map> {
    value.as_map().ok_or_else(|| value.error(format!("{what} must be a dictionary, not {}", describe(value))))
}

/// A list, where null counts as an empty one.
pub(super) fn expect_list<'v>(value: &'v Value, what: &str) -> Result<&'v [Value]> {
    if value.is_null() || value.as_list().is_some() {
        return Ok(value.as_items());
    }
    let error = value.error(format!("{what} must be a list, not {}", describe(value)));
    Err(if value.as_map().is_some() { error.help("start each entry with '- '") } else { error })
}

/// A map of variables, where null counts as none.
pub(super) fn expect_variables(value: &Value, what: &str) -> Result<Option<Arc<Map>>> {
    match &value.kind {
        Kind::Null => Ok(None),
        Kind::Map(vars) => Ok(Some(vars.clone())),
        _ => expect_map(value, what).map(|_| None),
    }
}

fn describe(value: &Value) -> String {
    match value.type_name() {
        "NoneType" => "nothing".into(),
        "str" => "a string".into(),
        "dict" => "a dictionary".into(),
        name @ "int" => format!("an {name}"),
        name => format!("a {name}"),
    }
}

pub(super) fn directory_of(origin: Option<Origin>) -> Option<&'static Path> {
    origin?.source().path().parent()
}
