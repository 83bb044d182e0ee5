//! One item of a task on one host: its condition, its attempts, and the judgement of each.

use super::looping::{Job, seconds};
use super::remote::Remote;
use crate::actions::{ActionError, Effect, TaskResult};
use crate::data::{Diagnostic, Map, Marks, Result, Value};
use crate::engine::verdict::Item;
use crate::engine::{Event, Status, Verdict};
use crate::playbook::Keyword;

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY_SECONDS: f64 = 5.0;

impl Job<'_> {
    pub async fn run_item(&self, item: Option<Item>) -> Verdict {
        let done_before = self.replay_item(item.as_ref().map(|item| &item.label));
        let is_done = done_before.is_some();
        let mut verdict = Verdict { item, ..done_before.unwrap_or_default() };
        if !is_done && let Err(error) = self.decide(&mut verdict).await {
            verdict.fail(error);
        }
        self.conclude(&mut verdict);
        verdict.item.iter().for_each(|item| self.record_item(&item.label, &verdict));
        if verdict.item.is_some() && !self.task.register.is_empty() {
            // The next item sees this one. Whether registering works is judged once, on the whole loop.
            let _ = self.register(&verdict);
        }
        verdict
    }

    async fn decide(&self, verdict: &mut Verdict) -> Result<(), ActionError> {
        verdict.delegate = self.choose_delegate()?;
        if let Some(skipped) = self.skip_as_judged()? {
            verdict.result = skipped.result;
            return Ok(());
        }
        // Found before the module runs, since a task that cannot tell whether it is secret must not run.
        self.keywords().bool(Keyword::NoLog)?;
        if self.task.is_include() {
            verdict.inclusion = Some(self.include_arguments()?.into());
            return Ok(());
        }
        let remote = Remote::new(self)?;
        self.retry(&remote, verdict).await?;
        verdict.result.changed |= verdict.status() == Status::Ok && self.may_have_changed_before();
        if verdict.result.changed || verdict.item.is_some() {
            verdict.notify = self.notifications()?;
        }
        Ok(())
    }

    pub fn notifications(&self) -> Result<Vec<Value>> {
        Ok(self.keywords().value(Keyword::Notify)?.unwrap_or_default().as_items().to_vec())
    }

    /// All that is added to a verdict once its status is known.
    pub fn conclude(&self, verdict: &mut Verdict) {
        self.label_outcome(verdict);
        self.forecast(verdict);
        verdict.error.iter_mut().for_each(|error| self.explain_undefined(error));
        verdict.is_unlogged = verdict.no_log || self.vars.reads.include(Marks::UNLOGGED);
        for effect in verdict.result.effects.iter_mut().filter(|_| verdict.is_unlogged) {
            if let Effect::SetFacts { facts, .. } = effect {
                facts.values_mut().for_each(|fact| fact.marks |= Marks::UNLOGGED);
            }
        }
    }

    /// Refuses to go on from variables that only seemed to be undefined or empty.
    pub fn check_reads(&self) -> Result<()> {
        self.vars.reads.fault().map_or_else(|| self.refuse_withheld(), Err)
    }

    /// When in doubt, it is.
    pub fn is_no_log(&self) -> bool {
        self.keywords().bool(Keyword::NoLog).unwrap_or(Some(true)).unwrap_or(self.engine.settings().no_log)
    }

    pub fn skip_by_condition(&self) -> Result<Option<Verdict>> {
        let unmet = self.first_false(self.task.level.entries(Keyword::When));
        Ok(unmet.map_err(|error| error.context("A 'when' expression failed"))?.map(|condition| {
            // As data, or a condition with braces in it would be rendered wherever the result is read.
            let condition = condition.as_str().map_or_else(|| condition.clone(), Value::from);
            Verdict::skipped(
                Map::new().with("skip_reason", "Conditional result was False").with("false_condition", condition),
            )
        }))
    }

    pub fn first_false<'c>(&self, conditions: impl IntoIterator<Item = &'c Value>) -> Result<Option<&'c Value>> {
        for condition in conditions {
            if !self
                .templar()
                .condition(condition, &self.scope)
                .map_err(|error| error.at(condition.origin))?
                .is_truthy()
            {
                return Ok(Some(condition));
            }
        }
        Ok(None)
    }

    /// Whether all of a keyword's conditions hold, if it has any.
    fn holds(&self, keyword: Keyword, verdict: &Verdict) -> Result<Option<bool>> {
        let conditions = self.task.level.entries(keyword);
        if conditions.is_empty() {
            return Ok(None);
        }
        self.register(verdict)?;
        Ok(Some(self.first_false(conditions)?.is_none()))
    }

    /// How often to try again, and how many seconds to wait before.
    pub fn attempts(&self) -> Result<(i64, f64)> {
        let keywords = self.keywords();
        let has_until = !self.task.level.entries(Keyword::Until).is_empty();
        let retries = keywords.int(Keyword::Retries)?.unwrap_or(if has_until { DEFAULT_RETRIES } else { 0 }).max(0);
        Ok((retries, keywords.number(Keyword::Delay)?.unwrap_or(DEFAULT_DELAY_SECONDS)))
    }

    async fn retry(&self, remote: &Remote<'_, '_>, verdict: &mut Verdict) -> Result<(), ActionError> {
        let (retries, delay) = self.attempts()?;
        for attempt in 1.. {
            remote.run(verdict).await?;
            self.show_effects_to_task(verdict)?;
            if retries > 0 {
                verdict.result.fields.set("attempts", attempt);
            }
            if !verdict.result.skipped {
                self.judge(verdict);
            }
            if retries == 0 {
                break;
            }
            let until = self.holds(Keyword::Until, verdict).map_err(|error| {
                verdict.result = TaskResult::default();
                error.context("An 'until' expression failed")
            })?;
            if until.unwrap_or(!verdict.result.failed) {
                break;
            }
            // Waiting cannot change what a command that does not run returns.
            if attempt > retries || verdict.is_placeholder {
                verdict.result.fields.set("attempts", retries);
                verdict.only_ran_out_of_attempts = !verdict.result.failed;
                // `failed_when` has the last word even here.
                verdict.result.failed = verdict.result.fields.get("failed_when_result").is_none_or(Value::is_truthy);
                break;
            }
            self.label_outcome(verdict);
            let retries_left = (retries - attempt) as u64;
            self.engine.emit(Event::Retrying { task: &self.round.label, host: &self.host_name, verdict, retries_left });
            verdict.error = None;
            self.engine.drop_answers();
            tokio::time::sleep(seconds(if delay < 0.0 { 1.0 } else { delay })).await;
        }
        Ok(())
    }

    /// Applies `changed_when`, then `failed_when`, which sees the outcome of the first.
    fn judge(&self, verdict: &mut Verdict) {
        for keyword in [Keyword::ChangedWhen, Keyword::FailedWhen] {
            let field = || format!("{}_result", keyword.name());
            let holds = match self.holds(keyword, verdict) {
                Ok(None) => continue,
                Ok(Some(holds)) => holds,
                Err(error) => {
                    verdict.result.fields.set(field(), error.to_string());
                    return verdict
                        .fail(error.context(format!("Action failed: A '{}' expression failed", keyword.name())));
                }
            };
            if keyword == Keyword::ChangedWhen {
                verdict.result.changed = holds;
            } else if std::mem::replace(&mut verdict.result.failed, holds) {
                verdict.result.fields.set("failed_when_suppressed_exception", "(traceback unavailable)");
            }
            verdict.result.fields.set(field(), holds);
            if keyword == Keyword::FailedWhen && holds {
                let cause = self.task.level.values(keyword).next().and_then(|conditions| conditions.origin);
                let error = Diagnostic::new("A 'failed_when' expression evaluated to 'True'.").at(cause);
                if !verdict.result.fields.get("msg").is_some_and(Value::is_truthy) {
                    verdict.result.fields.set("msg", format!("Task failed: Action failed: {error}"));
                }
                verdict.error = Some(error);
            }
        }
    }

    /// Later items and this task's own conditions see what it sets, before the other hosts do.
    fn show_effects_to_task(&self, verdict: &mut Verdict) -> Result<()> {
        let is_seen = self.rereads_result() && !verdict.delegate.as_ref().is_some_and(|delegate| delegate.takes_facts);
        if let (Some(facts), true) = (&verdict.result.facts, is_seen) {
            self.vars.preview_facts(facts);
        }
        for effect in &verdict.result.effects {
            match effect {
                Effect::SetFacts { facts, .. } | Effect::IncludeVars(facts) if is_seen => self.vars.set_locals(facts),
                Effect::AddHost { .. } | Effect::JoinGroup { .. } => {
                    verdict.result.changed = self.engine.change_inventory(effect, &self.host_name)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Settles whether a verdict is secret and whether its failure is ignored.
    pub fn label_outcome(&self, verdict: &mut Verdict) {
        let keywords = self.keywords();
        verdict.no_log = self.is_no_log() || verdict.result.is_secret;
        verdict.is_bare = self.engine.action_of(self.task).is_some_and(|action| action.conduct.shows_only_message);
        if verdict.result.failed || verdict.unreachable {
            let keyword = if verdict.result.failed { Keyword::IgnoreErrors } else { Keyword::IgnoreUnreachable };
            match keywords.bool(keyword) {
                Ok(is_ignored) => verdict.is_ignored = is_ignored.unwrap_or(false),
                Err(error) => verdict.fail(error),
            }
        }
        verdict.error = verdict.error.take().map(|error| error.at(self.task.origin));
    }
}
