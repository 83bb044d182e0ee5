//! `--start-at-task` and `--step`.

use crate::data::{Diagnostic, Result};
use crate::engine::{Engine, TaskLabel};
use crate::playbook::{Block, Step, Task};

impl Engine {
    /// Drops the steps before `--start-at-task`. False means that the task is not in this play.
    pub(crate) fn skip_to_start(&self, sections: &mut [Vec<Step>]) -> bool {
        let (true, Some(wanted)) = (self.is_seeking.get(), &self.options.start_at_task) else { return true };
        let pattern = glob::Pattern::new(wanted).ok();
        let is_start = |task: &Task| {
            let name = task.name.as_ref().map(|name| name.to_text());
            let titles = name.as_deref().map(String::from).into_iter().chain([task.title(name.as_deref())]);
            titles
                .into_iter()
                .any(|title| title == *wanted || pattern.as_ref().is_some_and(|pattern| pattern.matches(&title)))
        };
        let is_found = sections.iter_mut().any(|steps| drop_until(steps, &is_start));
        self.is_seeking.set(!is_found);
        is_found
    }

    /// Asks whether to run a task, under `--step`.
    pub(crate) async fn confirm_step(&self, task: &TaskLabel) -> Result<bool> {
        if !self.is_stepping.get() {
            return Ok(true);
        }
        let answer = self.ask(format!("Perform task: TASK: {} (N)o/(y)es/(c)ontinue: ", task.title), true).await;
        let answer = answer.ok_or_else(|| Diagnostic::new("--step needs a terminal to ask on"))?.trim().to_lowercase();
        self.is_stepping.set(!["c", "continue"].contains(&&*answer));
        Ok(["y", "yes", "c", "continue"].contains(&&*answer))
    }
}

fn drop_until(steps: &mut Vec<Step>, is_start: &impl Fn(&Task) -> bool) -> bool {
    let position = steps.iter_mut().position(|step| match step {
        Step::Task(task) => is_start(task),
        Step::Role(_, own) => drop_until(own, is_start),
        Step::Block(Block { body, always, .. }) => drop_until(body, is_start) || drop_until(always, is_start),
    });
    steps.drain(..position.unwrap_or(steps.len()));
    position.is_some()
}
