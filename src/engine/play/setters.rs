//! Explains an undefined variable by the task that would have set it, and why that task did not.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::round::Finished;
use crate::data::{Diagnostic, Origin, Value, without_warnings};
use crate::engine::task::looping::Job;
use crate::engine::{Engine, Status};
use crate::inventory::HostId;
use crate::playbook::{Playbook, Step, Task, tags_of, visit_tasks};

/// The tasks that register or set a variable, by their place.
#[derive(Default)]
pub(crate) struct Setters(RefCell<indexmap::IndexMap<Origin, Setter>>);

struct Setter {
    task: Rc<Task>,
    /// The `hosts` of its play.
    hosts: Value,
    /// How it went, for each host that has reached it.
    fates: HashMap<HostId, Fate>,
}

enum Fate {
    Ran,
    Failed,
    Skipped(Option<Value>),
}

impl Setters {
    pub fn find_in(&self, playbooks: &[Playbook]) {
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            play.sections.iter().for_each(|steps| visit_tasks(steps, &mut |task| self.record(task, &play.hosts, &[])));
        }
    }

    pub fn record(&self, task: &Rc<Task>, hosts: &Value, results: &[Finished]) {
        let Some(origin) = task.origin.filter(|_| task.variable_names().next().is_some()) else { return };
        let mut setters = self.0.borrow_mut();
        let setter = setters.entry(origin).or_insert_with(|| Setter {
            task: task.clone(),
            hosts: hosts.clone(),
            fates: HashMap::new(),
        });
        setter.fates.extend(results.iter().map(|Finished { host, verdict, .. }| match verdict.status() {
            Status::Skipped => (*host, Fate::Skipped(verdict.result.fields.get("false_condition").cloned())),
            Status::Failed | Status::Unreachable => (*host, Fate::Failed),
            Status::Ok | Status::Changed => (*host, Fate::Ran),
        }));
    }
}

impl Job<'_> {
    pub fn explain_undefined(&self, error: &mut Diagnostic) {
        let Some(missing) = error.missing_name.clone() else { return };
        let is_own = error.message.ends_with("' is undefined");
        let host = self.vars.reads.other_host().filter(|_| !is_own).unwrap_or(self.host);
        let setters = self.engine.setters.0.borrow();
        let of_missing = setters
            .values()
            .filter(|setter| setter.task.variable_names().any(|name| name == missing))
            .find_map(|setter| {
                Some(format!(
                    "'{missing}' is set by {}, {}",
                    describe(&setter.task),
                    self.engine.why_not(setter, host)?
                ))
            });
        // A skipped task still registers a result, which lacks what the module would have returned.
        let line = error.origin.map_or("", Origin::line);
        let of_skipped = || {
            setters
                .values()
                .filter(|setter| !is_own && matches!(setter.fates.get(&host), Some(Fate::Skipped(_))))
                .find_map(|setter| {
                    let name = setter.task.variable_names().find(|name| {
                        line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == &**name)
                    })?;
                    Some(format!(
                        "'{name}' is the result of {}, {}",
                        describe(&setter.task),
                        self.engine.why_not(setter, host)?
                    ))
                })
        };
        let lacks_facts = (missing.starts_with("ansible_") || line.contains("ansible_facts"))
            && !self.engine.store.has_gathered_facts(host);
        let of_facts = || {
            lacks_facts
                .then(|| format!("if it is a fact: none have been gathered from {}", self.engine.store.name(host)))
        };
        let reasons: Vec<_> =
            of_missing.or_else(of_skipped).or_else(of_facts).into_iter().chain(error.help.take()).collect();
        error.help = (!reasons.is_empty()).then(|| reasons.join("\nhelp: "));
    }
}

impl Engine {
    fn why_not(&self, setter: &Setter, host: HostId) -> Option<String> {
        let name: Arc<str> = self.store.name(host);
        let patterns: Vec<_> = setter.hosts.as_items().iter().map(Value::to_string).collect();
        let inventory = self.store.inventory();
        let is_among = |hosts: crate::data::Result<Vec<HostId>>| hosts.is_ok_and(|hosts| hosts.contains(&host));
        Some(match setter.fates.get(&host) {
            Some(Fate::Ran) => return None,
            Some(Fate::Failed) => format!("which failed on {name}"),
            Some(Fate::Skipped(Some(condition))) => format!("which {name} skipped because `{condition}` was false"),
            Some(Fate::Skipped(None)) => format!("which {name} skipped"),
            None if self.selected(&[Step::Task(setter.task.clone())]).is_ok_and(|kept| kept.is_empty()) => {
                self.tag_advice(&setter.task)
            }
            None if !without_warnings(|| is_among(inventory.matching(&patterns))) => {
                format!("whose play is for '{}' and not for {name}", patterns.join(","))
            }
            None if !without_warnings(|| is_among(inventory.select(&patterns))) => {
                format!("but --limit leaves out {name}")
            }
            None if self.failed.borrow().contains(&host) || self.unreachable.borrow().contains(&host) => {
                format!("but {name} had failed before it")
            }
            None => format!("which {name} has not reached"),
        })
    }

    fn tag_advice(&self, task: &Task) -> String {
        let tags = self.reading(|reader| tags_of(&task.level, reader)).unwrap_or_default();
        match (tags.iter().find(|tag| self.options.tags.skip.contains(tag)), tags.iter().find(|tag| *tag != "never")) {
            (Some(skipped), _) => format!("which --skip-tags {skipped} leaves out"),
            (None, Some(tag)) => format!("which the tags leave out; add --tags {tag}"),
            (None, None) => "which the tags leave out; add --tags untagged, or tag it 'always'".into(),
        }
    }
}

fn describe(task: &Task) -> String {
    let place = task.origin.map(|origin| format!(" ({origin})")).unwrap_or_default();
    format!("the task '{}'{place}", task.written_title())
}
