//! Warm Python interpreters. Each runs `python/host.py`, which forks for one task at a time.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use rustix::process::Pid;
use serde::Deserialize;
use serde_json::json;

use super::PREAMBLE;
use super::code::Code;
use crate::modules::framework::{Context, Failure, OUTPUT_LIMIT, Output, Result, spawn_alone};
use crate::wire::lock;

const SERVER: &str = include_str!("../../../python/host.py");
const MOST_IDLE: usize = 8;

/// The one that was used last is last.
static IDLE: Mutex<Vec<Interpreter>> = Mutex::new(Vec::new());

pub struct Task<'a> {
    pub module: &'a str,
    pub profile: &'a str,
    pub arguments: &'a str,
}

/// Python and its libraries read the environment as they start, so each environment has its own interpreter.
struct Interpreter {
    words: Vec<String>,
    environment: Vec<(String, String)>,
    process: Child,
    stream: BufReader<UnixStream>,
    unpacked: HashSet<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    /// Nothing has run, because Python's packages have changed.
    Stale,
    Started(i32),
    Ended {
        code: i32,
        sizes: [u64; 2],
    },
}

pub fn run(context: &Context, words: &[String], code: &[Code], task: &Task) -> Result<Output> {
    let environment = &context.environment.variables;
    let name = words.first().map_or("", String::as_str);
    loop {
        let warm = {
            let mut idle = lock(&IDLE);
            idle.iter().rposition(|it| it.words == words && it.environment == *environment).map(|at| idle.remove(at))
        };
        let is_warm = warm.is_some();
        let mut interpreter = warm.map_or_else(|| Interpreter::start(words, environment), Ok).map_err(|error| {
            let problem = if error.kind() == io::ErrorKind::NotFound { "was not found" } else { "did not start" };
            Failure::new(format!("The module interpreter '{name}' {problem}.")).with("rc", 127).because(&error)
        })?;
        let ended = match interpreter.begin(context, code, task) {
            Ok(Reply::Started(child)) => interpreter.finish(context, child),
            _ if is_warm => continue,
            Ok(_) => Err(io::Error::other("its packages changed as it started")),
            Err(error) => Err(error),
        };
        let output = ended.map_err(|error| {
            let failure = Failure::new(format!("The module interpreter '{name}' failed: {error}"));
            failure.with("module_stderr", interpreter.last_words())
        })?;
        let mut idle = lock(&IDLE);
        idle.push(interpreter);
        if idle.len() > MOST_IDLE {
            idle.remove(0);
        }
        return Ok(output);
    }
}

impl Interpreter {
    fn start(words: &[String], environment: &[(String, String)]) -> io::Result<Interpreter> {
        let (ours, theirs) = UnixStream::pair()?;
        let (program, options) = words.split_first().ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new(program);
        command.args(options).args(["-c", PREAMBLE, SERVER]).envs(environment.iter().cloned());
        let process = spawn_alone(command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped()))?;
        let (words, environment) = (words.into(), environment.into());
        Ok(Interpreter { words, environment, process, stream: BufReader::new(ours), unpacked: HashSet::new() })
    }

    fn begin(&mut self, context: &Context, code: &[Code], task: &Task) -> io::Result<Reply> {
        let new: Vec<_> = code.iter().filter(|code| self.unpacked.insert(code.hash.clone())).collect();
        let request = json!({
            "module": task.module,
            "profile": task.profile,
            "arguments": task.arguments,
            "directory": context.environment.directory.as_deref().unwrap_or(Path::new(".")).to_string_lossy(),
            "archives": new.iter().map(|code| code.bytes.len()).collect::<Vec<_>>(),
            "limit": OUTPUT_LIMIT,
        });
        self.stream.get_ref().write_all(format!("{request}\n").as_bytes())?;
        new.iter().try_for_each(|code| self.stream.get_ref().write_all(&code.bytes))?;
        self.reply()
    }

    fn finish(&mut self, context: &Context, child: i32) -> io::Result<Output> {
        let cancellation = context.controller.cancellation();
        cancellation.watch(Pid::from_raw(child));
        let reply = self.reply();
        cancellation.watch(None);
        let Reply::Ended { code, sizes } = reply? else { return Err(io::ErrorKind::InvalidData.into()) };
        let [stdout, stderr] = sizes.map(|size| text_of(self.stream.by_ref().take(size)));
        Ok(Output { code, stdout: stdout?, stderr: stderr? })
    }

    fn reply(&mut self) -> io::Result<Reply> {
        let mut line = String::new();
        if self.stream.read_line(&mut line)? == 0 {
            return Err(io::Error::other("it has ended"));
        }
        Ok(serde_json::from_str(&line)?)
    }

    fn last_words(&mut self) -> String {
        let _ = self.stream.get_ref().shutdown(Shutdown::Both);
        self.process.stderr.take().and_then(|stderr| text_of(stderr).ok()).unwrap_or_default()
    }
}

fn text_of(mut source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// At the end of its input it removes its files and exits, as it does when the helper ends.
impl Drop for Interpreter {
    fn drop(&mut self) {
        let _ = self.stream.get_ref().shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}
