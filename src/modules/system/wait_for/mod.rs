//! `wait_for`.

mod sockets;

use std::fs;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::seconds;
use crate::compat::regex::{Flags, Regex};
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, HostPath, Module, Result, choices, os_error, parameters,
};
use crate::modules::host::root::Root;
use crate::wire::{Fields, Outcome};
use sockets::Clients;

/// It changes nothing itself, but anything may have changed by the time that it ends.
pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "wait_for",
        Effects::Unknown,
        "Waits for a port, a file or text in either, or just for some time.",
    ),
    run,
};

choices! {
    enum State { Absent = "absent", Drained = "drained", Present = "present", Started = "started", Stopped = "stopped" }
}

parameters! {
    struct Args {
        /// The host whose port is tried.
        host: String = "127.0.0.1",
        /// The TCP port to wait for.
        port: Option<i64>,
        /// The file to wait for.
        path: Option<HostPath>,
        /// `started` and `present` wait for it to be there, `stopped` and `absent` for it to go, and `drained` for the
        /// port's connections to end.
        state: State = "started",
        /// A pattern that must be in the file, or in what the port says first. `^` and `$` match at each line.
        search_regex: Option<String>,
        /// The most seconds to wait. With no port or path, the seconds to sleep.
        timeout: i64 = "300",
        /// The seconds before the first look, which count towards `timeout`.
        delay: i64 = "0",
        /// The seconds between looks. By default they start quickly and slow to one a second.
        sleep: Option<i64>,
        /// The most seconds for one attempt to connect.
        connect_timeout: i64 = "5",
        /// The TCP states that count as a connection, for `drained`.
        active_connection_states: Vec<String> = "ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT",
        /// Hosts whose connections do not count, for `drained`.
        exclude_hosts: Option<Vec<String>>,
        /// The message to fail with when the time is over.
        msg: Option<String>,
    }
}

struct Deadline<'a> {
    context: &'a Context<'a>,
    start: Instant,
    limit: Duration,
}

impl Deadline<'_> {
    fn left(&self) -> Duration {
        let is_cancelled = self.context.controller.cancellation().is_cancelled();
        if is_cancelled { Duration::ZERO } else { self.limit.saturating_sub(self.start.elapsed()) }
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    if context.check {
        return Ok(Outcome::skipped("remote module (wait_for) does not support check mode"));
    }
    let deadline = Deadline { context, start: Instant::now(), limit: seconds(args.timeout) };
    let waited = Wait::new(&args, &deadline).and_then(|wait| wait.finish());
    let elapsed = deadline.start.elapsed().as_secs();
    let found = waited.map_err(|failure| failure.with("elapsed", elapsed))?;
    let outcome = Outcome::default()
        .with("state", args.state.to_string())
        .with("port", args.port)
        .with("search_regex", args.search_regex)
        .with("match_groups", found.groups)
        .with("match_groupdict", found.named)
        .with("path", args.path.as_ref())
        .with("elapsed", elapsed);
    Ok(args.path.iter().fold(outcome, |outcome, path| outcome.describing(context, path)))
}

/// What the pattern captured in a file.
#[derive(Default)]
struct Found {
    groups: Vec<Json>,
    named: Fields,
}

enum Subject<'a> {
    Time,
    File(&'a HostPath),
    Port(u16),
    Clients(Clients),
}

struct Wait<'a> {
    args: &'a Args,
    deadline: &'a Deadline<'a>,
    subject: Subject<'a>,
    pattern: Option<Regex>,
}

impl<'a> Wait<'a> {
    fn new(args: &'a Args, deadline: &'a Deadline<'a>) -> Result<Wait<'a>> {
        let compile = |pattern| Regex::with_flags(pattern, Flags { multiline: true, ..Flags::default() });
        let pattern = args.search_regex.as_deref().map(compile).transpose();
        let pattern = pattern.map_err(|error| Failure::new(format!("Invalid regular expression: {error}")))?;
        let port = args.port.filter(|port| *port != 0).map(u16::try_from).transpose();
        let port = port.map_err(|_| Failure::new("port must be between 1 and 65535"))?;
        let states = sockets::state_numbers(&args.active_connection_states)?;
        let refuse = |message: &str| Err(Failure::new(message));
        let subject = match (port, args.path.as_ref().filter(|path| !path.as_str().is_empty()), args.state) {
            (Some(_), Some(_), _) => return refuse("port and path parameter can not both be passed to wait_for"),
            (_, Some(_), state @ (State::Stopped | State::Drained)) => {
                return refuse(&format!(
                    "state={state} should only be used for checking a port in the wait_for module"
                ));
            }
            (None, _, State::Drained) => return refuse("state=drained needs a port"),
            (Some(port), _, State::Drained) => {
                let excluded = sockets::addresses(args.exclude_hosts.iter().flatten())?;
                Subject::Clients(Clients { local: sockets::addresses([&args.host])?, port, excluded, states })
            }
            _ if args.exclude_hosts.is_some() => return refuse("exclude_hosts should only be with state=drained"),
            (Some(port), ..) => Subject::Port(port),
            (_, Some(path), _) => Subject::File(path),
            _ => Subject::Time,
        };
        Ok(Wait { args, deadline, subject, pattern })
    }

    fn finish(&self) -> Result<Found> {
        let context = self.deadline.context;
        context.pause(seconds(self.args.delay))?;
        let mut interval = Duration::from_millis(50);
        loop {
            if let Some(found) = self.look()? {
                return Ok(found);
            }
            if self.deadline.left().is_zero() {
                return Err(self.failure(format!("Timeout when waiting for {}", self.goal())));
            }
            context.pause(self.args.sleep.map_or(interval, seconds).min(self.deadline.left()))?;
            // Growing slowly, it adds about an eighth at most to the time that the wait had to take.
            interval = (interval * 9 / 8).min(Duration::from_secs(1));
        }
    }

    fn awaits_absence(&self) -> bool {
        matches!(self.args.state, State::Absent | State::Stopped)
    }

    fn look(&self) -> Result<Option<Found>> {
        let is_over = match &self.subject {
            Subject::Time => self.deadline.context.pause(self.deadline.limit).map(|()| true)?,
            Subject::File(path) if self.awaits_absence() => !path.exists(),
            Subject::File(path) => return self.look_in(path),
            Subject::Port(port) => {
                let patience = seconds(self.args.connect_timeout).min(self.deadline.left()).max(seconds(1));
                match (sockets::connect(&self.args.host, *port, patience), &self.pattern) {
                    (stream, _) if self.awaits_absence() => stream.is_none(),
                    (Some(stream), Some(pattern)) => sockets::hears(stream, pattern, self.deadline)?,
                    (stream, _) => stream.is_some(),
                }
            }
            Subject::Clients(clients) => {
                !["/proc/net/tcp", "/proc/net/tcp6"].iter().any(|table| clients.appear_in(&Root::system().text(table)))
            }
        };
        Ok(is_over.then(Found::default))
    }

    fn look_in(&self, path: &HostPath) -> Result<Option<Found>> {
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(self.failure(format!("Failed to stat {path}, {}", os_error(&error)))),
            Ok(_) => {}
        }
        let Some(pattern) = &self.pattern else { return Ok(Some(Found::default())) };
        let Ok(bytes) = fs::read(path) else { return Ok(None) };
        Ok(pattern.search(&String::from_utf8_lossy(&bytes))?.map(|found| Found {
            groups: (1..=pattern.group_count()).map(|index| json!(found.group(index))).collect(),
            named: pattern.group_names().map(|(name, index)| (name.into(), json!(found.group(index)))).collect(),
        }))
    }

    fn goal(&self) -> String {
        let (place, noun, gone) = match &self.subject {
            Subject::File(path) => (path.to_string(), "file ", "be absent"),
            _ => (format!("{}:{}", self.args.host, self.args.port.unwrap_or_default()), "", "stop"),
        };
        match &self.args.search_regex {
            _ if self.args.state == State::Drained => format!("{place} to drain"),
            _ if self.awaits_absence() => format!("{place} to {gone}."),
            Some(pattern) => format!("search string {pattern} in {place}"),
            None => format!("{noun}{place}"),
        }
    }

    fn failure(&self, message: String) -> Failure {
        Failure::new(self.args.msg.clone().filter(|own| !own.is_empty()).unwrap_or(message))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};

    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn finds_text_in_a_file() {
        let scratch = Scratch::default();
        scratch.write("log", b"\xff\nready on 80\n");
        let found = scratch.succeed("wait_for", json!({"path": "log", "search_regex": r"^(\w+) on (?P<port>\d+)$"}));
        assert_eq!(found.fields["match_groups"], json!(["ready", "80"]));
        assert_eq!(found.fields["match_groupdict"], json!({"port": "80"}));
        for (args, goal) in [
            (json!({"path": "log", "state": "absent", "timeout": 0}), "log to be absent."),
            (json!({"path": "log", "search_regex": "x", "timeout": 0}), "search string x in log"),
            (json!({"path": "other", "timeout": 0}), "file other"),
        ] {
            assert_eq!(scratch.fail("wait_for", args), format!("Timeout when waiting for {goal}"));
        }
    }

    #[test]
    fn hears_a_greeting_and_sees_who_is_connected() {
        let (scratch, listener) = (Scratch::default(), TcpListener::bind("127.0.0.1:0").unwrap());
        let port = listener.local_addr().unwrap().port();
        std::thread::scope(|scope| {
            scope.spawn(|| listener.accept().unwrap().0.write_all(b"SSH-2.0\r\n").unwrap());
            scratch.succeed("wait_for", json!({"port": port, "search_regex": "^SSH", "timeout": 60}));
        });
        let _both_ends = (TcpStream::connect(("127.0.0.1", port)).unwrap(), listener.accept().unwrap());
        let mut args = json!({"port": port, "state": "drained", "timeout": 0});
        assert!(scratch.fail("wait_for", args.clone()).ends_with("to drain"));
        args["exclude_hosts"] = "127.0.0.1".into();
        scratch.succeed("wait_for", args);
    }
}
