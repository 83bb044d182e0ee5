//! One task on one host: its loop, if it has one, and what it registers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SemaphorePermit;

use super::series::Series;
use crate::data::{Diagnostic, Map, Marks, Result, Value, warn};
use crate::engine::play::round::{Finished, Round};
use crate::engine::resume::history::OpenTask;
use crate::engine::resume::replay::Replay;
use crate::engine::verdict::Item;
use crate::engine::{Engine, Event, Verdict};
use crate::inventory::HostId;
use crate::playbook::{Keywords, Loop, Task, check_variable_name};
use crate::template::{Scope, Templar};
use crate::vars::{Subject, TaskVars};

pub(crate) struct Job<'j> {
    pub engine: &'j Engine,
    pub round: &'j Round,
    pub task: &'j Task,
    pub host: HostId,
    pub host_name: Arc<str>,
    pub vars: Rc<TaskVars>,
    pub scope: Scope,
    /// Once taken it is kept to the end of the task, so that `forks` bounds whole loops.
    pub fork: RefCell<Option<SemaphorePermit<'j>>>,
    /// How far an earlier run got with this task.
    pub open: RefCell<Option<OpenTask>>,
    /// False while it repeats a task that the journal holds already.
    pub is_recorded: Cell<bool>,
    pub(super) series: RefCell<Series>,
    /// The loop that is under way, and the position of its next item.
    progress: RefCell<Option<(Rc<Control>, Value, usize)>>,
}

/// `loop_control`, rendered.
struct Control {
    variable: Value,
    index_variable: Option<Value>,
    pause: Duration,
    extended: bool,
    with_all_items: bool,
}

impl<'j> Job<'j> {
    pub fn new(engine: &'j Engine, round: &'j Round, host: HostId) -> Result<Job<'j>> {
        let vars = TaskVars::new(&engine.store, &round.place, Subject::Host(host))?;
        let (scope, host_name) = (vars.scope(), engine.store.name(host));
        Ok(Job {
            engine,
            round,
            task: &round.task,
            host,
            host_name,
            vars,
            scope,
            fork: RefCell::default(),
            open: RefCell::default(),
            is_recorded: Cell::new(true),
            series: RefCell::default(),
            progress: RefCell::default(),
        })
    }

    pub fn templar(&self) -> &'j Templar {
        self.engine.templar()
    }

    pub fn keywords(&self) -> Keywords<'_> {
        Keywords { level: &self.task.level, templar: self.templar(), scope: &self.scope }
    }

    pub async fn run(&self) -> Result<Finished> {
        let replay = self.replay();
        self.is_recorded.set(matches!(replay, Replay::Live(_)));
        if let Replay::Live(open) = &replay {
            self.open.replace(open.clone());
        }
        let mut verdict = match (replay, &self.task.looping) {
            (Replay::Done(verdict), _) => *verdict,
            (_, None) => self.run_item(None).await,
            (_, Some(looping)) => self.run_loop(looping).await.unwrap_or_else(|error| self.unusable_loop(error)),
        };
        self.check_reads()?;
        let registered = self.register(&verdict).unwrap_or_else(|error| {
            verdict.fail(error);
            self.label_outcome(&mut verdict);
            Map::new()
        });
        let finished = Finished { host: self.host, verdict, registered };
        self.record(&finished);
        Ok(finished)
    }

    /// A list that is undefined is harmless behind a false condition.
    fn unusable_loop(&self, error: Diagnostic) -> Verdict {
        let skipped = error.undefined.then(|| self.skip_by_condition().ok().flatten()).flatten();
        let mut verdict = skipped
            .unwrap_or_else(|| if error.undefined { Verdict::of_error(error) } else { Verdict::of_plain_error(error) });
        self.conclude(&mut verdict);
        verdict
    }

    async fn run_loop(&self, looping: &Loop) -> Result<Verdict> {
        let items = self.items(looping)?;
        let control = Rc::new(self.control(&looping.control)?);
        let mut verdicts = Vec::with_capacity(items.as_items().len());
        for index in 0..items.as_items().len() {
            if index > 0 && !control.pause.is_zero() {
                tokio::time::sleep(control.pause).await;
                self.engine.drop_answers();
            }
            self.progress.replace(Some((control.clone(), items.clone(), index + 1)));
            let vars = control.variables(&items, index);
            self.vars.set_locals(&vars);
            self.advance_series((index..items.as_items().len()).map(|index| control.variables(&items, index))).await;
            let mut verdict = self.run_item(Some(Item { label: items.as_items()[index].clone(), vars })).await;
            self.relabel(&mut verdict, looping.control.get("label"));
            let breaks =
                looping.control.get("break_when").is_some_and(|conditions| self.should_break(conditions, &mut verdict));
            if !verdict.is_replayed {
                self.engine.emit(Event::ItemFinished {
                    task: &self.round.label,
                    host: &self.host_name,
                    verdict: &verdict,
                });
            }
            // It may still be running, and `--resume` has to find it as the last thing that was sent.
            let is_lost = verdict.is_outcome_unknown && !verdict.is_ignored;
            verdicts.push(verdict);
            if breaks || is_lost {
                break;
            }
        }
        let mut verdict = Verdict::of_loop(verdicts);
        if !items.is_truthy() {
            self.forecast(&mut verdict);
        }
        Ok(verdict)
    }

    /// The variables of up to `count` items after the current one.
    pub fn remaining_items(&self, count: usize) -> Vec<Map> {
        self.progress
            .borrow()
            .as_ref()
            .map_or_else(Vec::new, |(control, items, next)| control.variables_from(items, *next, count))
    }

    /// The same from the start, for a task that has not begun. Without a loop it has one item, with no variables.
    pub fn first_items(&self, count: usize) -> Vec<Map> {
        let Some(looping) = &self.task.looping else { return vec![Map::new()] };
        match (self.control(&looping.control), self.items(looping)) {
            (Ok(control), Ok(items)) if !self.vars.reads.include(Marks::WITHHELD) => {
                control.variables_from(&items, 0, count)
            }
            _ => Vec::new(),
        }
    }

    fn items(&self, looping: &Loop) -> Result<Value> {
        let written = &looping.items;
        if let Some(lookup) = &looping.lookup {
            return Ok(self
                .templar()
                .loop_items(lookup, written, &self.scope)
                .map_err(|error| error.at(written.origin))?
                .into());
        }
        let items = self.templar().render(written, &self.scope)?.unwrap_or_default();
        if items.as_list().is_none() {
            let error =
                written.error(format!("The `loop` value must resolve to a 'list', not '{}'.", items.type_name()));
            return Err(error.help(if items.as_map().is_some() {
                "add '| dict2items'"
            } else {
                "write a list, or a template that gives one"
            }));
        }
        Ok(items)
    }

    fn control(&self, written: &Map) -> Result<Control> {
        let keywords = self.keywords();
        let name = |key: &str| -> Result<Option<Value>> {
            let name = keywords.value_of(key, written.get(key))?;
            name.iter().try_for_each(check_variable_name)?;
            Ok(name)
        };
        let control = Control {
            variable: name("loop_var")?.unwrap_or("item".into()),
            index_variable: name("index_var")?,
            pause: seconds(keywords.number_of("pause", written.get("pause"))?.unwrap_or(0.0)),
            extended: keywords.bool_of("extended", written.get("extended"))?.unwrap_or(false),
            with_all_items: keywords.bool_of("extended_allitems", written.get("extended_allitems"))?.unwrap_or(true),
        };
        if self.vars.defined(&control.variable.to_text()).is_some() {
            let warning = Diagnostic::new(format!("The variable {} is already in use.", control.variable.repr()));
            warn(warning.at(self.task.origin).help("give this loop another 'loop_var' under 'loop_control'"));
        }
        Ok(control)
    }

    fn relabel(&self, verdict: &mut Verdict, label: Option<&Value>) {
        let (Some(item), Some(label)) = (&mut verdict.item, label.filter(|label| label.is_truthy())) else { return };
        match self.templar().render(label, &self.scope) {
            Ok(label) => item.label = label.unwrap_or_else(|| item.label.clone()),
            Err(_) if verdict.no_log => {}
            Err(error) => warn(error.context("Failed to template loop_control label")),
        }
    }

    fn should_break(&self, conditions: &Value, verdict: &mut Verdict) -> bool {
        match self.register(verdict).and_then(|_| self.first_false(conditions.as_items())) {
            Ok(unmet) => {
                verdict.result.fields.set("break_when_result", unmet.is_none());
                unmet.is_none()
            }
            Err(error) => {
                verdict.result.fields.set("break_when_result", error.to_string());
                verdict.fail(error.context("A 'break_when' expression failed"));
                self.label_outcome(verdict);
                true
            }
        }
    }

    /// Whether later items or the task's own conditions may look at what it did.
    pub fn rereads_result(&self) -> bool {
        self.task.looping.is_some() || self.task.level.keywords.iter().any(|(keyword, _)| keyword.reads_result())
    }

    /// Makes a result visible to the rest of this task, and returns the variables that it registers.
    pub fn register(&self, verdict: &Verdict) -> Result<Map> {
        let mut registered = Map::new();
        if self.task.register.is_empty() && !self.rereads_result() {
            return Ok(registered);
        }
        let result = verdict.registered();
        let latest = verdict
            .parts()
            .last()
            .filter(|_| verdict.items.is_some())
            .map_or_else(|| result.clone(), Verdict::registered);
        let mut current = Map::new().with("result", latest).with("polymorphic_result", result.clone());
        if verdict.items.is_some() {
            current.set("loop_result", result.clone());
        }
        self.vars.set_local("_task", current.into());
        for registration in &self.task.register {
            let value = match &registration.expression {
                Some(expression) if !verdict.is_withheld => self.templar().evaluate(expression, &self.scope)?,
                _ => result.clone(),
            };
            let marks = [
                (verdict.is_placeholder, Marks::PLACEHOLDER),
                (verdict.is_unlogged, Marks::UNLOGGED),
                (verdict.is_withheld, Marks::WITHHELD),
            ];
            let value = marks
                .into_iter()
                .filter(|(applies, _)| *applies)
                .fold(value, |value, (_, mark)| value.marked(mark).at(self.task.origin));
            self.vars.set_local(registration.name.clone(), value.clone());
            registered.set(registration.name.clone(), value);
        }
        Ok(registered)
    }
}

impl Control {
    fn variables_from(&self, list: &Value, first: usize, count: usize) -> Vec<Map> {
        (first..list.as_items().len()).take(count).map(|index| self.variables(list, index)).collect()
    }

    fn variables(&self, list: &Value, index: usize) -> Map {
        let items = list.as_items();
        let item = items[index].clone().marked(list.marks.inherited());
        let mut vars = Map::new().with(self.variable.clone(), item).with("ansible_loop_var", self.variable.clone());
        if let Some(name) = &self.index_variable {
            vars = vars.with(name.clone(), index).with("ansible_index_var", name.clone());
        }
        if !self.extended {
            return vars;
        }
        let mut position = Map::new()
            .with("index", index + 1)
            .with("index0", index)
            .with("first", index == 0)
            .with("last", index + 1 == items.len())
            .with("length", items.len())
            .with("revindex", items.len() - index)
            .with("revindex0", items.len() - index - 1);
        let optional = [
            ("allitems", self.with_all_items.then_some(list)),
            ("nextitem", items.get(index + 1)),
            ("previtem", index.checked_sub(1).map(|previous| &items[previous])),
        ];
        position.extend(optional.into_iter().filter_map(|(name, value)| Some((name.into(), value?.clone()))));
        vars.with("ansible_loop", position)
    }
}

/// A negative or absurd number of seconds is no wait at all.
pub(crate) fn seconds(number: f64) -> Duration {
    Duration::try_from_secs_f64(number).unwrap_or_default()
}
