//! The private, append-only record of a run, from which `--resume` goes on. `docs/operating.md` gives its format.

use std::cell::RefCell;
use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::data::{Diagnostic, Result, warn};
use crate::wire::Fields;

const HEADER: &str = r#"{"runbook_journal":1}"#;

/// Entries wait in memory until there are this many bytes of them, or until something is at stake.
const BUFFER: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// A call whose outcome matters is about to be sent. `repeatable` says that sending it twice does no harm.
    Sent {
        host: String,
        task: TaskKey,
        repeatable: bool,
    },
    /// One item of a loop that has yet to finish.
    Item {
        host: String,
        task: TaskKey,
        item: String,
        result: Saved,
    },
    Finished {
        host: String,
        task: TaskKey,
        results: Vec<Saved>,
        looped: bool,
        stops_host: bool,
    },
    /// Until it is cancelled, the host starts again after its first `finished` tasks.
    RestartAt {
        host: String,
        finished: usize,
    },
    CancelRestart {
        host: String,
    },
    /// A resumed run stopped for want of this host's withheld result.
    Wanted {
        host: String,
        title: String,
    },
    /// A resumed run took the task with the `new` digest for the one that had the `old`.
    Edited {
        old: String,
        new: String,
    },
    /// A resumed run keeps this many of the host's finished tasks and goes on from there.
    Keep {
        host: String,
        finished: usize,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TaskKey {
    pub title: String,
    /// Of the task's text.
    pub digest: String,
}

/// The result of a task or an item.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Saved {
    pub flags: Vec<Flag>,
    /// None stands for a name that holds a secret.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notify: Vec<Option<String>>,
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub values: Fields,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Flag {
    Changed,
    Failed,
    Skipped,
    Unreachable,
    Ignored,
    /// Its values were secret, and are not here.
    Withheld,
    /// It changes nothing on a host, and is run again.
    Recomputed,
}

pub(crate) struct Journal {
    path: PathBuf,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    file: Option<File>,
    waiting: Vec<u8>,
    is_broken: bool,
}

impl Journal {
    /// Nothing is written until something is at stake, so an earlier journal outlives a run that does not start.
    pub fn new(path: PathBuf) -> Journal {
        Journal { path, state: RefCell::default() }
    }

    /// Opens the journal to add to it, and reads what it holds. A last line that was cut short is dropped.
    pub fn reopen(path: PathBuf) -> Result<(Journal, Vec<Entry>)> {
        let file = File::options().read(true).append(true).open(&path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Diagnostic::new("there is no unfinished run of this command to resume")
                .help("give the same playbooks, inventory, limit, tags and extra variables, in the same folder"),
            _ => Diagnostic::unreadable(&path, &error),
        })?;
        file.try_lock().map_err(|_| Diagnostic::new("that run is still going on"))?;
        let damaged = |cause: String| {
            Diagnostic::new(format!("cannot resume from {}: {cause}", path.display()))
                .help("run the command without --resume")
        };
        let (mut reader, mut line, mut whole, mut entries) = (BufReader::new(&file), Vec::new(), 0, Vec::new());
        while reader.read_until(b'\n', &mut line).map_err(|error| damaged(error.to_string()))? > 0
            && line.ends_with(b"\n")
        {
            match whole {
                0 if line.trim_ascii() == HEADER.as_bytes() => {}
                0 => return Err(damaged("another version of runbook wrote it".into())),
                _ => entries.push(serde_json::from_slice(&line).map_err(|error| damaged(error.to_string()))?),
            }
            whole += std::mem::take(&mut line).len() as u64;
        }
        file.set_len(whole).map_err(|error| damaged(error.to_string()))?;
        let waiting = if whole == 0 { format!("{HEADER}\n").into() } else { Vec::new() };
        Ok((Journal { state: State { file: Some(file), waiting, is_broken: false }.into(), path }, entries))
    }

    pub fn add(&self, entry: &Entry) {
        let mut state = self.state.borrow_mut();
        serde_json::to_writer(&mut state.waiting, entry).expect("an entry is valid JSON");
        state.waiting.push(b'\n');
        if state.waiting.len() > BUFFER {
            drop(state);
            self.flush();
        }
    }

    /// A journal that cannot be written stops no run. It is removed, since a part of one would mislead.
    pub fn flush(&self) {
        let mut state = self.state.borrow_mut();
        let waiting = std::mem::take(&mut state.waiting);
        if state.is_broken || waiting.is_empty() {
            return;
        }
        if let Err(error) = self.write(&mut state.file, &waiting) {
            warn(Diagnostic::new(format!(
                "this run cannot be resumed, as {} cannot be written: {error}",
                self.path.display()
            )));
            state.is_broken = true;
            drop(state);
            self.remove();
        }
    }

    fn write(&self, file: &mut Option<File>, bytes: &[u8]) -> io::Result<()> {
        if file.is_none() {
            DirBuilder::new().recursive(true).mode(0o700).create(self.path.parent().unwrap_or(&self.path))?;
            let mut created = File::options().create(true).append(true).mode(0o600).open(&self.path)?;
            created.try_lock().map_err(|_| io::Error::other("the same command is running already"))?;
            created.set_len(0)?;
            writeln!(created, "{HEADER}")?;
            *file = Some(created);
        }
        file.iter_mut().try_for_each(|file| file.write_all(bytes))
    }

    pub fn is_usable(&self) -> bool {
        self.state.borrow().file.is_some()
    }

    /// Also removes what an earlier run of the command left, unless another run is using it.
    pub fn remove(&self) {
        let own = self.state.borrow_mut().file.take();
        if own.or_else(|| File::open(&self.path).ok().filter(|file| file.try_lock().is_ok())).is_some() {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
