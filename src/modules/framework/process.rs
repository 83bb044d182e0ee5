//! The one way that modules start programs.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use super::{Cancellation, Controller, Environment, Failure, Result};
use crate::compat::shell_words;

/// The most that is kept of each of stdout and stderr. A program that writes more runs to its end, and then fails.
pub const OUTPUT_LIMIT: usize = 64 << 20;
/// Once a program has exited, children that hold its output open are heard until they fall quiet for this long,
const QUIET: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };
/// and for no longer than this in all.
const LINGER: Duration = Duration::from_secs(5);

pub struct Process<'a> {
    command: Command,
    input: &'a [u8],
    cancellation: Option<&'a Cancellation>,
    audience: Option<&'a dyn Controller>,
}

#[derive(Debug)]
pub struct Output {
    /// The exit code, or the negated number of the signal that ended the program.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// A failure with `rc`, `stdout` and `stderr`.
    pub fn failure(&self, message: impl Into<String>) -> Failure {
        Failure::new(message).with("rc", self.code).with("stdout", &*self.stdout).with("stderr", &*self.stderr)
    }
}

impl<'a> Process<'a> {
    /// Modules use `Context::command` or `Context::tool`.
    pub fn new<W: AsRef<OsStr>>(words: impl IntoIterator<Item = W>, environment: &Environment) -> Process<'a> {
        let mut words = words.into_iter();
        let mut command = Command::new(words.next().map_or_else(OsString::new, |program| program.as_ref().into()));
        command.args(words).envs(environment.variables.iter().map(|(name, value)| (name, value)));
        if let Some(directory) = &environment.directory {
            command.current_dir(directory);
        }
        Process { command, input: &[], cancellation: None, audience: None }
    }

    pub(super) fn cancelled_by(self, cancellation: &'a Cancellation) -> Self {
        Process { cancellation: Some(cancellation), ..self }
    }

    pub(super) fn shown_to(self, audience: Option<&'a dyn Controller>) -> Self {
        Process { audience, ..self }
    }

    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    pub fn args<W: AsRef<OsStr>>(mut self, words: impl IntoIterator<Item = W>) -> Self {
        self.command.args(words);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn directory(mut self, directory: &Path) -> Self {
        self.command.current_dir(directory);
        self
    }

    /// `None` leaves the helper's own.
    pub fn umask(mut self, umask: Option<u32>) -> Self {
        if let Some(umask) = umask.map(|bits| rustix::fs::Mode::from_bits_truncate(bits as _)) {
            let set = move || {
                rustix::process::umask(umask);
                Ok(())
            };
            // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
            unsafe { self.command.pre_exec(set) };
        }
        self
    }

    pub fn stdin(self, input: &'a [u8]) -> Self {
        Process { input, ..self }
    }

    /// The command as a shell would take it, for messages.
    pub fn line(&self) -> String {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        words.map(|word| shell_words::quote(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
    }

    /// Fails only if the program cannot be run.
    pub fn run(mut self) -> Result<Output> {
        self.execute().map_err(|error| {
            let output = Output { code: error.raw_os_error().unwrap_or(257), stdout: "".into(), stderr: "".into() };
            output.failure("Error executing command.").with("cmd", self.line()).because(&error)
        })
    }

    /// Also fails on an exit code other than 0, with stderr as the message.
    pub fn succeed(self) -> Result<Output> {
        let line = self.line();
        let output = self.run()?;
        if output.code == 0 { Ok(output) } else { Err(output.failure(output.stderr.trim_end()).with("cmd", line)) }
    }

    fn execute(&mut self) -> io::Result<Output> {
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let mut child = spawn_alone(self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        self.watch(Some(Pid::from_child(&child)));
        let streams = converse(&mut child, self.input, self.audience);
        let status = child.wait();
        self.watch(None);
        let (status, [stdout, stderr]) = (status?, streams?);
        let code = status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1);
        Ok(Output { code, stdout: stdout.finish()?, stderr: stderr.finish()? })
    }

    fn watch(&self, group: Option<Pid>) {
        if let Some(cancellation) = self.cancellation {
            cancellation.watch(group);
        }
    }
}

/// Starts a program in a session of its own, with default signal handling and only the standard descriptors.
pub fn spawn_alone(command: &mut Command) -> io::Result<Child> {
    let detach = || {
        rustix::process::setsid()?;
        // SAFETY: these calls are async-signal-safe, and the set is valid when zeroed.
        unsafe {
            for signal in 1..libc::SIGSYS {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        }
        crate::os::close_inherited_on_exec();
        Ok(())
    };
    // Until its exec, a child holds the files that other threads were writing, and Linux refuses to run those.
    static STARTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = crate::wire::lock(&STARTING);
    // SAFETY: the closure neither allocates nor takes a lock.
    unsafe { command.pre_exec(detach) }.spawn()
}

/// Feeds stdin and reads both outputs at once, so that no full pipe can stall the program.
fn converse(child: &mut Child, mut input: &[u8], audience: Option<&dyn Controller>) -> io::Result<[Capture; 2]> {
    let mut stdin = nonblocking(child.stdin.take())?;
    let pipes = [nonblocking(child.stdout.take())?, nonblocking(child.stderr.take())?];
    let mut captures = pipes.map(|pipe| Capture { pipe, bytes: Vec::new(), overflowed: false });
    let mut exited: Option<Instant> = None;
    loop {
        let readers = captures.iter().flat_map(|capture| &capture.pipe).map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut open: Vec<_> = readers.chain(stdin.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT))).collect();
        if open.is_empty() {
            return Ok(captures);
        }
        let quiet = rustix::io::retry_on_intr(|| poll(&mut open, Some(&QUIET)))? == 0;
        // Looking before reading means that all the program wrote is in the pipes by the last read.
        exited = exited.or(child.try_wait()?.map(|_| Instant::now()));
        match stdin.as_mut().map(|pipe| pipe.write(input)) {
            Some(Ok(written)) if written < input.len() => input = &input[written..],
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            // All is written, or the program does not want the rest.
            _ => stdin = None,
        }
        for (descriptor, capture) in (1..).zip(&mut captures) {
            let before = capture.bytes.len();
            capture.read()?;
            audience
                .iter()
                .filter(|_| capture.bytes.len() > before)
                .for_each(|it| it.show(descriptor, &capture.bytes[before..]));
        }
        if exited.is_some_and(|since| quiet || since.elapsed() > LINGER) {
            return Ok(captures);
        }
    }
}

fn nonblocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let pipe = pipe.map(|pipe| File::from(pipe.into()));
    pipe.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
    Ok(pipe)
}

struct Capture {
    pipe: Option<File>,
    bytes: Vec<u8>,
    overflowed: bool,
}

impl Capture {
    fn read(&mut self) -> io::Result<()> {
        const TURN: u64 = 1 << 20;
        match self.pipe.as_ref().map(|pipe| pipe.take(TURN).read_to_end(&mut self.bytes)) {
            Some(Ok(length)) if length < TURN as usize => self.pipe = None,
            Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        self.overflowed |= self.bytes.len() > OUTPUT_LIMIT;
        self.bytes.truncate(OUTPUT_LIMIT);
        Ok(())
    }

    fn finish(self) -> io::Result<String> {
        if let Some(pipe) = self.pipe {
            keep_draining(pipe);
        }
        if self.overflowed {
            let limit = OUTPUT_LIMIT >> 20;
            return Err(io::Error::other(format!(
                "it ran, but printed more than {limit} MiB; send its output to a file"
            )));
        }
        Ok(String::from_utf8(self.bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }
}

/// A daemon still holds this pipe, and its next write would kill it if nobody read. The reader has to outlive the
/// helper, so it is a process, which ends when the daemon lets go.
fn keep_draining(pipe: File) {
    let _ = rustix::io::ioctl_fionbio(&pipe, false);
    let mut cat = Command::new("cat");
    if let Ok(mut reader) = spawn_alone(cat.current_dir("/").stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null())) {
        let _ = std::thread::Builder::new().spawn(move || reader.wait());
    }
}
