//! What a task or one of its items came to on a host, and the Ansible-shaped map that playbooks see of it.

use std::sync::Arc;

use super::dry_run::forecast::Forecast;
use super::dry_run::pending::Footprint;
use crate::actions::{ActionError, Effect, TaskResult, Verbosity};
use crate::compat::text::split_lines;
use crate::data::{Diagnostic, Map, Value};
use crate::inventory::HostId;
use crate::transport::TransportError;

const CENSORED: &str = "the output has been hidden due to the fact that 'no_log: true' was specified for this result";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Ok,
    Changed,
    Skipped,
    Failed,
    Unreachable,
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub result: TaskResult,
    pub unreachable: bool,
    /// What went wrong on the controller, with its place.
    pub error: Option<Diagnostic>,
    /// The module could not be started, so the message is about the connection and not about the task's data.
    pub is_transport_failure: bool,
    pub no_log: bool,
    /// `ignore_errors` for a failure, `ignore_unreachable` for a lost host.
    pub is_ignored: bool,
    /// Only what the module returned is shown, as for `debug`.
    pub is_bare: bool,
    pub delegate: Option<Delegate>,
    pub item: Option<Item>,
    /// Set for the verdict of a whole loop.
    pub items: Option<Vec<Verdict>>,
    /// What a dry run's plan says of it.
    pub forecast: Option<Forecast>,
    /// Its values stand for those that a real run would give.
    pub(crate) is_placeholder: bool,
    pub(crate) footprint: Option<Footprint>,
    pub(crate) is_outcome_unknown: bool,
    /// It comes from the journal, and if it is withheld, without its values.
    pub(crate) is_replayed: bool,
    pub(crate) is_withheld: bool,
    /// It has `no_log`, or was computed from a result that had.
    pub(crate) is_unlogged: bool,
    /// Its last attempt did not fail, but `until` never held.
    pub(crate) only_ran_out_of_attempts: bool,
    pub(crate) notify: Vec<Value>,
    /// The rendered arguments of an include.
    pub(crate) inclusion: Option<Value>,
}

#[derive(Clone)]
pub struct Delegate {
    pub name: Arc<str>,
    pub address: Arc<str>,
    pub(crate) host: Option<HostId>,
    pub(crate) takes_facts: bool,
}

#[derive(Clone)]
pub struct Item {
    pub(crate) label: Value,
    /// The loop variable and its companions.
    pub(crate) vars: Map,
}

impl Verdict {
    pub(crate) fn of(result: TaskResult) -> Verdict {
        Verdict { result, ..Verdict::default() }
    }

    pub(crate) fn skipped(fields: Map) -> Verdict {
        Verdict::of(TaskResult { skipped: true, fields, ..TaskResult::default() })
    }

    pub(crate) fn of_error(error: impl Into<ActionError>) -> Verdict {
        let mut verdict = Verdict::default();
        verdict.fail(error);
        verdict
    }

    /// For what goes wrong before the task itself begins, whose message Ansible gives as it is.
    pub(crate) fn of_plain_error(error: Diagnostic) -> Verdict {
        let mut verdict = Verdict::of_error(error.clone());
        verdict.result.fields.set("msg", error.to_string());
        verdict
    }

    /// Keeps what the module returned, if it ran.
    pub(crate) fn fail(&mut self, error: impl Into<ActionError>) {
        let error = error.into();
        self.unreachable = matches!(error, ActionError::Transport(TransportError::Unreachable(_)));
        self.is_transport_failure = matches!(error, ActionError::Transport(_));
        self.is_outcome_unknown = matches!(&error, ActionError::Transport(error) if error.leaves_outcome_unknown());
        self.result.failed = !self.unreachable;
        self.result.skipped = false;
        self.result.fields.set("msg", format!("Task failed: {error}"));
        if let ActionError::Input(diagnostic) = error {
            self.error = Some(diagnostic);
        }
    }

    pub(crate) fn of_loop(items: Vec<Verdict>) -> Verdict {
        let any = |test: fn(&Verdict) -> bool| items.iter().any(test);
        let (failed, skipped) = (any(|item| item.result.failed), items.iter().all(|item| item.result.skipped));
        let unreachable = any(|item| item.unreachable);
        let fields = match () {
            _ if items.is_empty() => {
                Map::new().with("skip_reason", "No items in the list").with("skipped_reason", "No items in the list")
            }
            _ if skipped => Map::new().with("msg", "All items skipped"),
            _ if failed => Map::new().with("msg", "One or more items failed"),
            _ => Map::new().with("msg", "All items completed"),
        };
        let stops_host = |item: &&Verdict| if failed { item.result.failed } else { item.unreachable };
        Verdict {
            result: TaskResult {
                changed: any(|item| item.result.changed),
                failed,
                skipped,
                fields,
                ..TaskResult::default()
            },
            unreachable,
            no_log: any(|item| item.no_log),
            is_unlogged: any(|item| item.is_unlogged),
            is_placeholder: any(|item| item.is_placeholder),
            is_bare: any(|item| item.is_bare),
            is_ignored: items.iter().filter(stops_host).any(|item| item.is_ignored),
            delegate: items.last().and_then(|item| item.delegate.clone()),
            items: Some(items),
            ..Verdict::default()
        }
    }

    pub fn status(&self) -> Status {
        match &self.result {
            TaskResult { failed: true, .. } => Status::Failed,
            _ if self.unreachable => Status::Unreachable,
            TaskResult { skipped: true, .. } => Status::Skipped,
            TaskResult { changed: true, .. } => Status::Changed,
            _ => Status::Ok,
        }
    }

    /// The items of a loop, or else this verdict alone.
    pub(crate) fn parts(&self) -> &[Verdict] {
        self.items.as_deref().unwrap_or(std::slice::from_ref(self))
    }

    /// What `register` keeps.
    pub(crate) fn registered(&self) -> Value {
        let mut map = self.returned().with("failed", self.result.failed);
        if self.result.skipped {
            map.set("skipped", true);
        }
        if (self.result.failed || self.unreachable) && self.items.is_none() && !self.only_ran_out_of_attempts {
            map.set("exception", "(traceback unavailable)");
        }
        if !self.result.warnings.is_empty() {
            map.set("warnings", self.result.warnings.iter().map(String::as_str).collect::<Value>());
        }
        if !self.result.diffs.is_empty() && !map.contains_key("diff") {
            map.set("diff", crate::actions::diffs_value(&self.result.diffs));
        }
        if let Some(items) = &self.items {
            map.set("results", items.iter().map(Verdict::registered).collect::<Value>());
        }
        map.into()
    }

    /// What may be printed.
    pub fn shown(&self) -> Map {
        if self.no_log {
            let mut map = Map::new().with("censored", CENSORED);
            map.extend(self.result.fields.get_key_value("attempts").map(|(key, count)| (key.clone(), count.clone())));
            return if self.is_bare { map } else { map.with("changed", self.result.changed) };
        }
        if self.is_bare {
            if let Some(message) = self.result.fields.get("msg") {
                return Map::new().with("msg", message.clone());
            }
            let item = self.item.iter().flat_map(|item| item.vars.iter());
            let item = item.filter(|(name, _)| !name.to_text().starts_with("ansible_"));
            return item.chain(self.result.fields.iter()).map(|(key, value)| (key.clone(), value.clone())).collect();
        }
        self.returned()
    }

    pub fn item_label(&self) -> Value {
        if self.no_log {
            "(censored due to no_log)".into()
        } else {
            self.item.as_ref().map(|item| item.label.clone()).into()
        }
    }

    pub fn verbosity(&self) -> Verbosity {
        if self.no_log { Verbosity::Normal } else { self.result.verbosity }
    }

    fn returned(&self) -> Map {
        let mut map = Map::new().with("changed", self.result.changed);
        map.update(&self.result.fields);
        for (stream, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
            if let Some(output) = map.get(stream).filter(|_| !map.contains_key(lines)) {
                let split: Value = split_lines(output.as_str().unwrap_or_default(), false).into_iter().collect();
                map.set(lines, split.marked(output.marks.inherited()));
            }
        }
        let set = self.result.effects.iter().find_map(|effect| match effect {
            Effect::SetFacts { facts, .. } | Effect::IncludeVars(facts) => Some(facts),
            _ => None,
        });
        if let Some(facts) = set.or(self.result.facts.as_ref()) {
            map.set("ansible_facts", facts.clone());
        }
        if self.unreachable {
            map.set("unreachable", true);
        }
        if let Some(item) = &self.item {
            map.update(&item.vars);
        }
        map
    }
}
