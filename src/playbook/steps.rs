//! The tree that a play runs: tasks, blocks and roles, with imports already in place.

use std::rc::Rc;

use super::keyword::Reach;
use super::level::unknown_keyword;
use super::reader::{Loaded, expect_list};
use super::{Level, Meta, Operation, Reader, Role, Task};
use crate::data::{Diagnostic, Limits, Map, Value};

const BLOCK_KEYS: [&str; 4] = ["name", "block", "rescue", "always"];

#[derive(Clone)]
pub enum Step {
    Task(Rc<Task>),
    Block(Block),
    /// A role's own tasks, which a host runs once unless the role allows duplicates.
    Role(Rc<Role>, Vec<Step>),
}

#[derive(Clone)]
pub struct Block {
    pub body: Vec<Step>,
    pub rescue: Vec<Step>,
    pub always: Vec<Step>,
}

impl Step {
    pub fn as_task(&self) -> Option<&Rc<Task>> {
        if let Step::Task(task) = self { Some(task) } else { None }
    }
}

/// Visits every task, in the order written.
pub fn visit_tasks<'s>(steps: &'s [Step], visit: &mut impl FnMut(&'s Rc<Task>)) {
    for step in steps {
        match step {
            Step::Task(task) => visit(task),
            Step::Role(_, steps) => visit_tasks(steps, visit),
            Step::Block(Block { body, rescue, always }) => {
                [body, rescue, always].into_iter().for_each(|steps| visit_tasks(steps, visit));
            }
        }
    }
}

/// Counts what imports bring together, since files that each import the next twice grow exponentially.
#[derive(Default)]
pub(super) struct Tally(usize);

impl Tally {
    pub(super) fn add(&mut self, steps: &[Step], cause: &Value) -> Result<(), Diagnostic> {
        for step in steps {
            self.0 += 1;
            match step {
                Step::Task(_) => {}
                Step::Role(_, steps) => self.add(steps, cause)?,
                Step::Block(Block { body, rescue, always }) => {
                    [body, rescue, always].into_iter().try_for_each(|steps| self.add(steps, cause))?;
                }
            }
        }
        match Limits::default().tasks {
            most if self.0 > most => {
                Err(cause.error(format!("Limit exceeded: this brings together more than {most} tasks")))
            }
            _ => Ok(()),
        }
    }
}

impl Reader<'_> {
    pub(super) fn steps(&self, list: &Value, level: &Rc<Level>, are_handlers: bool) -> Loaded<Vec<Step>> {
        level.check_depth(list)?;
        let (mut steps, mut tally) = (Vec::new(), Tally::default());
        for written in expect_list(list, if are_handlers { "handlers" } else { "tasks" })? {
            let before = steps.len();
            match written.as_map() {
                _ if written.is_null() => {}
                Some(entries) if BLOCK_KEYS[1..].iter().any(|key| entries.contains_key(*key)) => {
                    steps.push(Step::Block(self.block(entries, level, are_handlers)?));
                }
                _ => steps.extend(self.task_or_import(written, level, are_handlers)?),
            }
            tally.add(&steps[before..], written)?;
        }
        Ok(steps)
    }

    /// Adds one file's handlers to the play.
    pub(super) fn add_handlers(&self, list: &Value, level: &Rc<Level>) -> Loaded<()> {
        let mut handlers = Vec::new();
        visit_tasks(&self.steps(list, level, true)?, &mut |handler| handlers.push(handler.clone()));
        if !handlers.is_empty() {
            level.play.handlers.borrow_mut().push(handlers);
        }
        Ok(())
    }

    fn task_or_import(&self, written: &Value, level: &Rc<Level>, is_handler: bool) -> Loaded<Vec<Step>> {
        if written.get("hosts").is_some() && written.get("tasks").or(written.get("roles")).is_some() {
            let error = written.error("this is a play, where a task should be");
            return Err(error
                .help("a file of plays is brought in by import_playbook, at the top of a playbook")
                .into());
        }
        let task = self.task(written, level, is_handler)?;
        let refuse = |message: String| Err(Diagnostic::new(message).at(task.origin).into());
        match task.operation {
            Operation::IncludeRole | Operation::ImportRole if is_handler => {
                refuse(format!("Using '{}' as a handler is not supported.", task.action))
            }
            Operation::Meta(Meta::EndRole) if is_handler => refuse("Cannot execute 'end_role' from a handler".into()),
            Operation::Meta(Meta::EndRole) if level.role.is_none() => {
                refuse("Cannot execute 'end_role' from outside of a role".into())
            }
            Operation::ImportTasks | Operation::ImportRole => self.import(&task),
            _ => {
                if task.is_include() {
                    super::include::check_include(&task, written)?;
                }
                Ok(vec![Step::Task(Rc::new(task))])
            }
        }
    }

    fn block(&self, entries: &Map, parent: &Rc<Level>, are_handlers: bool) -> Loaded<Block> {
        let level = Rc::new(block_level(entries, parent)?);
        let part = |key: &str| self.steps(entries.get(key).unwrap_or(&Value::NULL), &level, are_handlers);
        let block = Block { body: part("block")?, rescue: part("rescue")?, always: part("always")? };
        let nested =
            entries.get("block").into_iter().flat_map(Value::as_items).find(|step| step.get("block").is_some());
        if let (Some(nested), true) = (nested, are_handlers) {
            return Err(nested.error("Using a block as a handler is not supported.").into());
        }
        for key in ["rescue", "always"] {
            match entries.get_key_value(key) {
                Some((key, _)) if entries.get("block").is_none_or(|body| !body.is_truthy()) => {
                    return Err(key.error(format!("'{key}' keyword cannot be used without 'block'")).into());
                }
                Some((key, _)) if are_handlers => {
                    return Err(key.error(format!("'{key}' is not supported among handlers")).into());
                }
                _ => {}
            }
        }
        Ok(block)
    }
}

/// Also serves `apply`, which takes a block's keywords.
pub(super) fn block_level(entries: &Map, parent: &Rc<Level>) -> Result<Level, Diagnostic> {
    let mut level = parent.child();
    for (key, value) in entries.iter() {
        let name = key.to_text();
        if !BLOCK_KEYS.contains(&&*name) && !level.accept(&name, value, Reach::Block)? {
            let error = unknown_keyword(key, "Block", Reach::Block, &BLOCK_KEYS);
            let is_loop = &*name == "loop" || name.starts_with("with_");
            return Err(if is_loop {
                error.help("a block cannot loop; loop over include_tasks instead")
            } else {
                error
            });
        }
    }
    Ok(level)
}
