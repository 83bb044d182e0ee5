//! Chooses the reporters of a run, from the flags, `stdout_callback` and `callbacks_enabled`.

use std::io::IsTerminal;
use std::rc::Rc;

use super::MinimalReport;
use super::batching::Batching;
use super::console::{self, Stream};
use super::documents::{Document, Format};
use super::json_lines::JsonLines;
use super::playbook::PlaybookReport;
use super::profile::Profile;
use super::progress::Progress;
use crate::data::{Diagnostic, warn};
use crate::engine::Reporter;
use crate::settings::{ResultFormat, Settings};

/// What the command line asks of the output.
#[derive(Clone, Copy)]
pub struct Wishes {
    pub check: bool,
    pub json: bool,
    pub live: bool,
    pub profile: bool,
}

pub fn for_playbooks(settings: &Rc<Settings>, wishes: Wishes) -> Vec<Box<dyn Reporter>> {
    let mut settings = settings.clone();
    let main = last_part(&settings.stdout_callback).to_owned();
    let is_text = !wishes.json && main != "json";
    match &*main {
        "yaml" => Rc::make_mut(&mut settings).result_format = ResultFormat::Yaml,
        "default" | "json" | "minimal" | "oneline" | "junit" => {}
        _ => skip(&settings.stdout_callback),
    }
    let mut reporters: Vec<Box<dyn Reporter>> = Vec::new();
    if is_text && console::can_redraw() {
        reporters.push(Box::new(Progress::default()));
    }
    let printer: Box<dyn Reporter> = match &*main {
        _ if wishes.json => Box::new(JsonLines { is_live: wishes.live }),
        "json" => Box::new(Document::new(Format::Json)),
        "minimal" | "oneline" => {
            Box::new(MinimalReport { one_line: main == "oneline", tree: None, settings: settings.clone() })
        }
        _ => Box::new(PlaybookReport::new(settings.clone(), wishes)),
    };
    // The trace of `-v` goes straight to standard error, and must keep its place among the results.
    let is_watched = std::io::stdout().is_terminal() || wishes.live || settings.verbosity > 0;
    reporters.push(if is_watched { printer } else { Box::new(Batching::new(printer)) });
    let mut profile = wishes.profile;
    for name in settings.callbacks_enabled.iter().chain((main == "junit").then_some(&main)) {
        match last_part(name) {
            "junit" => reporters.push(Box::new(Document::new(Format::Junit))),
            "profile_tasks" => profile = true,
            _ => skip(name),
        }
    }
    if profile {
        reporters.push(Box::new(Profile::new(if is_text { Stream::Out } else { Stream::Err })));
    }
    reporters
}

fn skip(callback: &str) {
    warn(Diagnostic::new(format!("the callback '{callback}' is not supported, and is skipped")));
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
