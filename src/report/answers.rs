//! What `runbook explain` and `runbook inspect` print.

use super::{console, diagnostics, masking};
use crate::data::{Value, json};
use crate::engine::{Explanation, Inspection};

pub fn explanations(host: &str, name: &str, explanations: &[Explanation]) {
    for Explanation { from, value, definitions, setters } in explanations {
        let stretch = from.as_ref().filter(|_| explanations.len() > 1).map(|task| format!(", from the task '{task}'"));
        let value = match value {
            None => "is not defined".into(),
            Some(Ok(value)) => format!("= {}", shown(value)),
            Some(Err(error)) => format!("is known only during a run: {}", masking::text(&error.message)),
        };
        console::line(&format!("{name} on {host}{} {value}", stretch.unwrap_or_default()));
        for (rank, definition) in definitions.iter().enumerate() {
            let place = definition.origin.map(|origin| format!("  {origin}")).unwrap_or_default();
            let verdict = if rank == 0 { "wins " } else { "loses" };
            console::line(&format!("  {verdict}  {:<15} {}{place}", definition.source, shown(&definition.value)));
        }
        for (task, origin) in setters {
            console::line(&format!(
                "  later  set by the task '{task}'{}",
                origin.map(|origin| format!("  {origin}")).unwrap_or_default()
            ));
        }
    }
}

fn shown(value: &Value) -> String {
    json::dump(&masking::value(value), &json::Style { ensure_ascii: false, ..json::Style::default() })
}

pub fn inspection(inspection: &Inspection) {
    let Inspection { native, foreign, plugins, problems, unseen } = inspection;
    let tasks = |count: usize| if count == 1 { "1 task".into() } else { format!("{count} tasks") };
    let used: Vec<_> = native.iter().map(|(name, count)| format!("{name} ({count})")).collect();
    console::line(&format!("Native, {}: {}", tasks(native.values().sum()), used.join(", ")));
    if !foreign.is_empty() {
        console::line(&format!("\nNot native, {}:", tasks(foreign.values().sum())));
        foreign.iter().for_each(|((name, source), count)| console::line(&format!("  {name} ({count}), from {source}")));
    }
    if !plugins.is_empty() {
        console::line("\nPython plugins:");
        plugins.iter().for_each(|(name, source)| console::line(&format!("  {name}, from {source}")));
    }
    if !unseen.is_empty() {
        console::line("\nNot looked at, as the name is known only during a run:");
        unseen.iter().for_each(|origin| console::line(&format!("  {origin}")));
    }
    if !problems.is_empty() {
        console::line("\nUnsupported or mistaken:");
        problems.iter().for_each(|problem| diagnostics::task_error(console::Stream::Out, problem));
    }
}
