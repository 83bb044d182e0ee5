//! Puts a dry run's forecasts into the plan, with the handlers and included tasks that hang on them.

use std::sync::Arc;

use super::Forecast;
use super::batch::Batch;
use super::looping::Job;
use super::round::{Finished, Round};
use crate::data::{Map, Value, without_warnings};
use crate::playbook::{Inclusion, Keyword, Task, visit_tasks};

impl Batch<'_> {
    pub fn add_to_plan(&self, round: &Round, finished: &Finished) {
        let Some(dry_run) = &self.engine.dry_run else { return };
        let host = self.engine.store.name(finished.host);
        let title: Arc<str> = round.label.title.as_str().into();
        dry_run.plan.borrow_mut().entry(host.clone()).or_default();
        let forecasts =
            finished.verdict.parts().iter().chain([&finished.verdict]).filter_map(|part| part.forecast.as_ref());
        let Some(forecast) = forecasts.min_by_key(|forecast| matches!(forecast, Forecast::Undecided(_))) else {
            return;
        };
        if *forecast == Forecast::Change || acts(&round.task) {
            dry_run.add(&host, title.clone(), forecast.clone());
        }
        if !finished.verdict.result.changed
            && let Ok(job) = Job::new(self.engine, round, finished.host)
        {
            for follower in without_warnings(|| self.followers(&job)) {
                dry_run.add(&host, follower.into(), Forecast::Undecided(title.clone()));
            }
        }
    }

    /// The titles of the handlers that a task would notify, and of the tasks that it would include.
    fn followers(&self, job: &Job) -> Vec<String> {
        let mut titles = Vec::new();
        let mut add = |task: &Task| {
            let name = task.name.as_ref().and_then(|name| job.templar().render_leniently(name, &job.scope).ok());
            titles.extend(acts(task).then(|| task.title(name.as_ref().and_then(Value::as_str))));
        };
        let mut notifications = job.notifications().unwrap_or_default();
        let arguments = job.task.is_include().then(|| job.include_arguments().ok()).flatten();
        let inclusion =
            arguments.map(|arguments| Inclusion { arguments: arguments.into(), loop_vars: Map::new().into() });
        let shared = &self.play.level.play;
        let before = shared.extent();
        if let Some(Ok((_, steps))) =
            inclusion.map(|inclusion| self.engine.reading(|reader| reader.include(job.task, &inclusion)))
        {
            visit_tasks(&steps, &mut |task| {
                add(task);
                notifications.extend(task.level.entries(Keyword::Notify).into_iter().cloned());
            });
        }
        notifications
            .iter()
            .flat_map(|name| self.answering(&name.to_text()).unwrap_or_default())
            .for_each(|handler| add(&handler));
        shared.shrink_to(before);
        titles
    }
}

/// Tasks that only read or set variables are left out of the plan.
fn acts(task: &Task) -> bool {
    task.native_module().is_none_or(|module| module.declaration.effects != crate::modules::Effects::None)
        && !matches!(task.operation, crate::playbook::Operation::Meta(_))
}
