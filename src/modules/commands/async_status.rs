//! `async_status`, and the file in which a job keeps its state.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tempfile::NamedTempFile;

use crate::modules::framework::{
    Context, Declaration, Effects, Environment, Explain, Failure, Module, Result, choices, parameters,
};
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "async_status",
        Effects::Unknown,
        "Reports on a task that runs with `async`.",
    ),
    run,
};

choices! {
    enum Mode { Status = "status", Cleanup = "cleanup" }
}

parameters! {
    struct Args {
        /// The `ansible_job_id` that the task returned.
        jid: String,
        /// `cleanup` removes the job's file. It does not stop the job.
        mode: Mode = "status",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { jid, mode } = context.arguments()?;
    let job = JobFile::named(&context.environment, jid);
    let state = match fs::read(&job.path) {
        Ok(state) if !job.id.contains('/') => state,
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error).could_not("read", job.path.display()),
        _ => return Ok(with_streams(job.describe(Failure::new("could not find job").into(), true))),
    };
    if mode == Mode::Cleanup {
        if !context.check {
            fs::remove_file(&job.path).could_not("remove", job.path.display())?;
        }
        let outcome = Outcome::new(false).with("erased", job.path.display().to_string()).with("ansible_job_id", job.id);
        return Ok(with_streams(outcome.with("started", false).with("finished", false)));
    }
    let state: Fields = serde_json::from_slice(&state).could_not("parse", job.path.display())?;
    let running = state.contains_key("started") && state.get("finished") == Some(&false.into());
    Ok(with_streams(job.describe(from_state(state), !running)))
}

/// These are always there, for `until` conditions to read.
fn with_streams(mut outcome: Outcome) -> Outcome {
    for name in ["stdout", "stderr"] {
        outcome.fields.entry(name).or_insert("".into());
    }
    outcome
}

/// JSON in the shape that Ansible writes, since playbooks read `results_file` themselves.
#[derive(Serialize, Deserialize)]
pub struct JobFile {
    id: String,
    pub path: PathBuf,
}

impl JobFile {
    fn named(environment: &Environment, id: String) -> JobFile {
        let folder = environment.get("ANSIBLE_ASYNC_DIR").unwrap_or_else(|| "~/.ansible_async".into());
        JobFile { path: environment.path(environment.expand(&folder)).join(&id), id }
    }

    pub fn create(environment: &Environment) -> Result<JobFile> {
        let number = RandomState::new().hash_one(()) % 1_000_000_000_000;
        let job = JobFile::named(environment, format!("j{number}.{}", std::process::id()));
        let folder = job.folder();
        DirBuilder::new().recursive(true).mode(0o700).create(folder).could_not("create", folder.display())?;
        let state = json!({"started": true, "finished": false, "ansible_job_id": job.id});
        job.write(&state).could_not("write", job.path.display())?;
        Ok(job)
    }

    pub fn describe(&self, outcome: Outcome, finished: bool) -> Outcome {
        let outcome = outcome.with("ansible_job_id", self.id.as_str()).with("started", true).with("finished", finished);
        outcome.with("results_file", self.path.display().to_string())
    }

    pub fn finish(&self, outcome: Outcome) -> io::Result<()> {
        self.write(&to_state(outcome).into())
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Readers see the old state or the new one, and other users neither.
    fn write(&self, state: &Json) -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(self.folder())?;
        draft.write_all(state.to_string().as_bytes())?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(&self.path).map(drop)?)
    }
}

fn to_state(outcome: Outcome) -> Fields {
    let mut state = outcome.fields;
    let extras = [
        ("changed", Some(outcome.changed.into())),
        ("failed", outcome.failed.then_some(true.into())),
        ("skipped", outcome.skipped.then_some(true.into())),
        ("ansible_facts", outcome.facts.map(Json::from)),
        ("warnings", (!outcome.warnings.is_empty()).then(|| outcome.warnings.into())),
    ];
    state.extend(extras.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    state
}

fn from_state(mut state: Fields) -> Outcome {
    let mut take = |name| state.shift_remove(name).unwrap_or_default();
    Outcome {
        changed: take("changed") == true,
        failed: take("failed") == true,
        skipped: take("skipped") == true,
        facts: serde_json::from_value(take("ansible_facts")).ok(),
        warnings: serde_json::from_value(take("warnings")).unwrap_or_default(),
        fields: state,
        ..Outcome::default()
    }
}
