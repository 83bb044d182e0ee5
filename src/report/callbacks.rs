//! `stdout_callback` and `callbacks_enabled`.

use std::rc::Rc;

use super::MinimalReport;
use super::playbook::PlaybookReport;
use crate::data::{Diagnostic, Result, warn};
use crate::engine::Reporter;
use crate::settings::{ResultFormat, Settings};

/// Callbacks whose output programs read, so that other lines in their place would break something.
const MACHINE_READABLE: [&str; 3] = ["json", "jsonl", "junit"];

/// A callback that only changes how a run looks is skipped with a warning.
pub fn for_playbooks(settings: &Rc<Settings>, check: bool) -> Result<Rc<dyn Reporter>> {
    settings.callbacks_enabled.iter().try_for_each(|name| skip(name))?;
    let mut settings = settings.clone();
    match last_part(&settings.stdout_callback) {
        name @ ("minimal" | "oneline") => {
            return Ok(Rc::new(MinimalReport { one_line: name == "oneline", tree: None, settings }));
        }
        "yaml" => Rc::make_mut(&mut settings).result_format = ResultFormat::Yaml,
        "default" => {}
        _ => skip(&settings.stdout_callback)?,
    }
    Ok(Rc::new(PlaybookReport::new(settings, check)))
}

fn skip(callback: &str) -> Result<()> {
    let complaint = format!("the callback '{callback}' is not supported");
    if MACHINE_READABLE.contains(&last_part(callback)) {
        return Err(Diagnostic::new(complaint).help("the callbacks are default, yaml, minimal and oneline"));
    }
    warn(Diagnostic::new(format!("{complaint}, and is skipped")));
    Ok(())
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
