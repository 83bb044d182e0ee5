//! Template files, with the variables that only they have.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::python::time;
use super::runtime::{Context, Fault, Outcome, Val};
use super::syntax::{Dialect, Mode};
use super::{FileOptions, Scope, Variables, search};
use crate::data::{Kind, Map, Marks, Result, Value};

pub fn dialect(overrides: &Map) -> Outcome<Rc<Dialect>> {
    let mut dialect = Dialect::default();
    overrides.iter().try_for_each(|(name, value)| dialect.set(&name.to_text(), value)).map_err(Fault::new)?;
    Ok(dialect.into())
}

/// `extra` holds variables that win over all others.
pub fn render(context: &Context, path: &Path, options: &FileOptions, extra: Map) -> Outcome<Val> {
    let engine = &context.engine;
    let source = engine.loader.read_source(path)?;
    let file = TemplateFile {
        outer: context.scope.clone(),
        extra,
        path: path.into(),
        name: options.name.clone(),
        destination: options.destination.clone(),
        managed: engine.options.ansible_managed.clone(),
    };
    let searched = search::search_folders(&context.scope).into_iter().chain(path.parent().map(PathBuf::from));
    let folders = searched.flat_map(|folder| [folder.join("templates"), folder]);
    // The lookup starts beside the template, and the module ends there.
    let first = path.parent().filter(|_| options.destination.is_none()).map(PathBuf::from);
    let folders = Some(first.into_iter().chain(folders).collect());
    let text = Value::trusted(engine.cache.text_of(source), Some(source.at(0)));
    let text = text.marked(if source.is_secret() { Marks::SECRET } else { Marks::NONE });
    let (dialect, context) =
        (dialect(&options.overrides)?, Context { engine: engine.clone(), scope: Rc::new(file), folders });
    if !dialect.occurs_in(source.text()) {
        return Val::from_data(&Value { marks: text.marks.inherited(), ..text });
    }
    context.run(&text, Mode::File, &dialect)
}

/// Each of its variables is worked out only if it is read.
struct TemplateFile {
    outer: Scope,
    extra: Map,
    path: PathBuf,
    name: String,
    destination: Option<String>,
    managed: Option<String>,
}

const NAMES: [&str; 8] = [
    "ansible_managed",
    "template_destpath",
    "template_fullpath",
    "template_host",
    "template_mtime",
    "template_path",
    "template_run_date",
    "template_uid",
];

impl TemplateFile {
    fn own(&self, name: &str) -> Option<Value> {
        let moment = |at| Value::from(Kind::DateTime(time::naive(at, false).into()));
        Some(match name {
            "ansible_managed" => self.outer.get(name).or_else(|| self.managed_notice())?,
            "template_destpath" => self.destination.clone().into(),
            "template_path" => self.name.as_str().into(),
            "template_fullpath" => self.path.to_string_lossy().into_owned().into(),
            "template_host" => rustix::system::uname().nodename().to_string_lossy().into_owned().into(),
            "template_mtime" => moment(self.modified()?),
            "template_run_date" => moment(jiff::Timestamp::now()),
            "template_uid" => {
                let uid = self.path.metadata().ok()?.uid();
                super::python::path::user_name(uid).map_or(i64::from(uid).into(), Value::from)
            }
            _ => return None,
        })
    }

    fn modified(&self) -> Option<jiff::Timestamp> {
        self.path.metadata().ok()?.modified().ok()?.try_into().ok()
    }

    /// The setting may hold `{host}`, `{uid}`, `{file}` and the file's time in `strftime` codes.
    fn managed_notice(&self) -> Option<Value> {
        let Some(setting) = &self.managed else { return Some("Ansible managed".into()) };
        let mut notice = setting.replace("{{", "{").replace("}}", "}");
        for (field, variable) in [("{host}", "host"), ("{uid}", "uid"), ("{file}", "path")] {
            notice = notice.replace(field, &format!("{{{{ template_{variable} }}}}"));
        }
        let dated = time::strftime(&time::naive(self.modified()?, false), &notice);
        Some(Value::trusted(dated.unwrap_or(notice), None))
    }
}

impl Variables for TemplateFile {
    fn get(&self, name: &str) -> Option<Value> {
        Variables::get(&self.extra, name).or_else(|| self.own(name)).or_else(|| self.outer.get(name))
    }

    fn names(&self) -> Vec<Arc<str>> {
        let names = self.outer.names().into_iter().chain(NAMES.map(Arc::from)).chain(self.extra.names());
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn of_host(&self, name: &str) -> Option<Scope> {
        self.outer.of_host(name)
    }

    fn host_names(&self) -> Value {
        self.outer.host_names()
    }

    fn matching_hosts(&self, pattern: &str) -> Result<Vec<Arc<str>>> {
        self.outer.matching_hosts(pattern)
    }

    fn note_read(&self, marks: crate::data::Marks) {
        self.outer.note_read(marks);
    }

    fn action(&self) -> Option<Arc<str>> {
        self.outer.action()
    }
}
