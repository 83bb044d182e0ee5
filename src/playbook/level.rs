//! One link in the chain from a task up to its play. Keywords and variables are inherited along it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::keyword::Reach;
use super::reader::expect_variables;
use super::{Exports, Keyword, Role, Task, check_variable_name};
use crate::data::{Diagnostic, Map, Result, Value};

/// Levels that a task may lie under. Only a file or role that includes itself without end gets near.
const MAX_DEPTH: usize = 3000;

/// What everything in a play shares. Includes add to it as the play runs.
#[derive(Default)]
pub struct PlayShared {
    /// `playbook_dir`.
    pub directory: PathBuf,
    pub vars: RefCell<Arc<Map>>,
    pub vars_files: Vec<Value>,
    pub roles: RefCell<Vec<Rc<Role>>>,
    /// Worked out when first needed after a change to the public roles.
    pub exports: RefCell<Option<Rc<Exports>>>,
    /// One group per file. A later group hides an earlier one's handler of the same name.
    pub handlers: RefCell<Vec<Vec<Rc<Task>>>>,
}

impl PlayShared {
    pub fn exports(&self) -> Rc<Exports> {
        self.exports.borrow_mut().get_or_insert_with(|| Exports::of(&self.roles.borrow()).into()).clone()
    }

    pub(super) fn add_role(&self, role: Rc<Role>) {
        self.exports.borrow_mut().take_if(|_| role.is_public);
        self.roles.borrow_mut().push(role);
    }

    /// How many roles and groups of handlers there are.
    pub fn extent(&self) -> (usize, usize) {
        (self.roles.borrow().len(), self.handlers.borrow().len())
    }

    /// Forgets what has been included since `extent` was taken.
    pub fn shrink_to(&self, (roles, handlers): (usize, usize)) {
        let included = self.roles.borrow_mut().split_off(roles);
        self.exports.borrow_mut().take_if(|_| included.iter().any(|role| role.is_public));
        self.handlers.borrow_mut().truncate(handlers);
    }
}

#[derive(Clone)]
pub struct Level {
    pub parent: Option<Rc<Level>>,
    pub play: Rc<PlayShared>,
    /// The role whose files this level is written in.
    pub role: Option<Rc<Role>>,
    pub keywords: Vec<(Keyword, Value)>,
    pub vars: Option<Arc<Map>>,
    /// The variables of a dynamic include outrank facts.
    pub vars_are_parameters: bool,
    /// Set where `import_tasks` or `include_tasks` enters a file.
    pub(super) included_directory: Option<PathBuf>,
    pub(super) depth: usize,
}

impl Level {
    pub fn root(play: PlayShared) -> Level {
        Level {
            parent: None,
            play: Rc::new(play),
            role: None,
            keywords: Vec::new(),
            vars: None,
            vars_are_parameters: false,
            included_directory: None,
            depth: 0,
        }
    }

    pub(super) fn child(self: &Rc<Level>) -> Level {
        Level {
            parent: Some(self.clone()),
            play: self.play.clone(),
            role: self.role.clone(),
            keywords: Vec::new(),
            vars: None,
            vars_are_parameters: false,
            included_directory: None,
            depth: self.depth + 1,
        }
    }

    /// This level and those around it, innermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Level> {
        std::iter::successors(Some(self), |level| level.parent.as_deref())
    }

    /// Every value of a keyword that applies here, innermost first.
    pub fn values(&self, keyword: Keyword) -> impl Iterator<Item = &Value> {
        let levels = self.chain().take(if keyword.is_inherited() { usize::MAX } else { 1 });
        levels.flat_map(|level| &level.keywords).filter(move |(own, _)| *own == keyword).map(|(_, value)| value)
    }

    /// The entries of a keyword that adds up, such as `when`, outermost first.
    pub fn entries(&self, keyword: Keyword) -> Vec<&Value> {
        let values: Vec<_> = self.values(keyword).collect();
        values.into_iter().rev().flat_map(Value::as_items).collect()
    }

    pub(super) fn included_directories(&self) -> impl Iterator<Item = &Path> {
        self.chain().filter_map(|level| level.included_directory.as_deref())
    }

    /// Takes an entry if it is `vars` or a keyword that may stand at `place`.
    pub(super) fn accept(&mut self, name: &str, value: &Value, place: Reach) -> Result<bool> {
        if name == "vars" {
            self.vars = expect_variables(value, "'vars'")?;
            self.vars.iter().flat_map(|vars| vars.keys()).try_for_each(check_variable_name)?;
            return Ok(true);
        }
        let Some(keyword) = Keyword::find(name, place) else { return Ok(false) };
        match keyword {
            _ if value.is_null() => return Ok(true),
            Keyword::Debugger if value.as_str() != Some("never") => {
                return Err(value.error("the task debugger is not supported").help("remove 'debugger', or use --step"));
            }
            Keyword::Tags if value.as_map().is_some() => return Err(value.error("tags must be specified as a list")),
            _ => {}
        }
        let value = match (keyword, value.as_list()) {
            (Keyword::When, Some(conditions)) => {
                conditions.iter().filter(|condition| !condition.is_null()).cloned().collect::<Value>().at(value.origin)
            }
            _ => value.clone(),
        };
        self.keywords.push((keyword, value));
        Ok(true)
    }

    pub(super) fn check_depth(&self, cause: &Value) -> Result<(), Diagnostic> {
        if self.depth <= MAX_DEPTH {
            return Ok(());
        }
        Err(cause
            .error(format!("includes, roles and blocks are nested more than {MAX_DEPTH} levels deep"))
            .help("a file or role probably includes itself without end"))
    }
}

/// The complaint about a key that means nothing in a play, block or task.
pub(super) fn unknown_keyword(key: &Value, owner: &str, place: Reach, own: &[&'static str]) -> Diagnostic {
    let name = key.to_text();
    let error = key.error(format!("'{name}' is not a valid attribute for a {owner}"));
    match &*name {
        "sudo" | "su" => error.help("write 'become'"),
        "sudo_user" | "su_user" => error.help("write 'become_user'"),
        _ if place > Reach::Task && Keyword::find(&name, Reach::Task).is_some() => error.help("put it on a task"),
        _ => error.suggest(&name, Keyword::names(place).chain(own.iter().copied()).chain(["vars"])),
    }
}
