//! What the engine tells the outside. It prints nothing itself.

use std::path::Path;
use std::sync::Arc;

use super::{Plan, Stats, Verdict};
use crate::data::{Origin, Value};

pub trait Reporter {
    fn report(&self, event: &Event);
}

pub enum Event<'a> {
    PlaybookStarted {
        path: &'a Path,
    },
    PlayStarted {
        name: &'a str,
        check: bool,
    },
    NoHostsMatched,
    /// Too many hosts failed for the run to go on.
    NoHostsLeft,
    /// Only when hosts move in step. Otherwise a task is first heard of through its results.
    TaskStarted {
        task: &'a TaskLabel,
        hosts: usize,
    },
    /// A call is on its way to the host.
    HostWorking {
        task: &'a TaskLabel,
        host: &'a str,
    },
    /// A line that a command has just written.
    Output {
        task: &'a TaskLabel,
        host: &'a str,
        line: &'a str,
    },
    /// How much of a task's files has arrived so far.
    Transferred {
        host: &'a str,
        bytes: u64,
    },
    /// Time has passed.
    Tick,
    /// Closes a dry run.
    Planned(&'a Plan),
    ItemFinished {
        task: &'a TaskLabel,
        host: &'a str,
        verdict: &'a Verdict,
    },
    TaskFinished {
        task: &'a TaskLabel,
        host: &'a str,
        verdict: &'a Verdict,
    },
    Retrying {
        task: &'a TaskLabel,
        host: &'a str,
        verdict: &'a Verdict,
        retries_left: u64,
    },
    AsyncJob {
        host: &'a str,
        job: &'a str,
        state: AsyncState,
    },
    Included {
        task: &'a TaskLabel,
        name: &'a str,
        hosts: &'a [Arc<str>],
        item: Option<&'a Value>,
    },
    /// A line for the user, such as how long a pause lasts.
    Notice(&'a str),
    /// A line for `-vv`.
    Detail(&'a str),
    PlaybookFinished {
        stats: &'a Stats,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum AsyncState {
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct TaskLabel {
    pub title: String,
    /// The module's name as it was written.
    pub action: Arc<str>,
    /// The arguments as written, when `display_args_to_stdout` asks for them and `no_log` allows it.
    pub arguments: Option<String>,
    pub origin: Option<Origin>,
    pub is_handler: bool,
    pub is_include: bool,
    /// Its module takes a command line.
    pub is_command: bool,
    pub check: bool,
}
