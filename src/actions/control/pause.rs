//! `pause`.

use std::time::{Duration, Instant};

use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::data::{Diagnostic, Map, Marks, Value, secrets};
use crate::modules::framework::{Declaration, Effects, parameters};

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>("pause", Effects::None, "Waits for a while, or for a line of input."),
    free_form: None,
    conduct: Conduct { once_per_batch: true, ..Conduct::ON_CONTROLLER },
    run: |invocation| Box::pin(run(invocation)),
};

parameters! {
    struct Args {
        /// How many minutes to wait.
        minutes: Option<f64>,
        /// How many seconds to wait; at least one.
        seconds: Option<f64>,
        /// What to show while waiting.
        prompt: Option<String>,
        /// Whether what is typed is shown.
        echo: bool = "true",
    }
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let Args { minutes, seconds, prompt, echo } = invocation.arguments(ACTION.declaration)?;
    if minutes.is_some() && seconds.is_some() {
        return Err(Diagnostic::new("parameters are mutually exclusive: minutes|seconds").into());
    }
    let now = || jiff::Zoned::now().strftime("%F %T%.6f").to_string();
    let (start, clock, console) = (now(), Instant::now(), invocation.console);
    let hidden = if echo { "" } else { " (output is hidden)" };
    let heading = |prompt: &str| format!("[{}]\n{prompt}{hidden}:", console.task_title());
    let mut result = TaskResult::default();
    let mut input = String::new();
    match minutes.map(|minutes| minutes.trunc() * 60.0).or(seconds).map(|seconds| (seconds as u64).max(1)) {
        Some(seconds) => {
            console.say(&format!("Pausing for {seconds} seconds{hidden}"));
            prompt.iter().for_each(|prompt| console.say(&heading(prompt)));
            tokio::time::sleep(Duration::from_secs(seconds)).await;
        }
        None => match console
            .ask(heading(prompt.as_deref().unwrap_or("Press enter to continue, Ctrl+C to interrupt")) + "\n", echo)
            .await
        {
            Some(line) => {
                secrets::note(if echo { "" } else { &line });
                input = line;
            }
            None => result.warnings.push("Not waiting for response to prompt as stdin is not interactive".into()),
        },
    }
    let elapsed = clock.elapsed().as_secs_f64();
    let (amount, unit) = if seconds.is_some() { (elapsed, "seconds") } else { (elapsed / 60.0, "minutes") };
    result.fields = Map::new()
        .with("rc", 0)
        .with("stdout", format!("Paused for {} {unit}", Value::from((amount * 100.0).round() / 100.0)))
        .with("stderr", "")
        .with("start", start)
        .with("stop", now())
        .with("delta", elapsed as i64)
        .with("echo", echo)
        .with("user_input", Value::from(input).marked(if echo { Marks::NONE } else { Marks::SECRET }));
    Ok(result)
}
