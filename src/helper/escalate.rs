//! Starts this same helper as another user, through sudo, su or doas.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{ioctl_tiocsctty, setsid};

use crate::os;
use crate::wire::escalation::{Dialogue, Launch, Refusal, SHORTCUT};
use crate::wire::handshake::{NOWHERE, PREAMBLE, Signal, slice_header, upload_header};

const OUT_OF_REACH: &str = "on macOS the become user must be able to run runbook itself. Install it where everyone can";

pub struct Escalated {
    pub child: Child,
    pub stdin: File,
    pub stdout: File,
    pub side_channels: SideChannels,
}

pub struct SideChannels {
    stderr: File,
    terminal: Option<Terminal>,
}

struct Terminal {
    master: File,
    /// Held open, or reading the master would fail whenever the program has it closed.
    slave: OwnedFd,
}

/// A terminal costs sudo a further process and a pty of its own, so it gets one only when it asks.
pub fn start(launch: &Launch, script: &str) -> Result<Escalated, Refusal> {
    let mut dialogue = Dialogue::new(launch);
    match attempt(launch, launch.terminal, script, &mut dialogue) {
        Err(_) if !launch.terminal && dialogue.wants_terminal() => {
            attempt(launch, true, script, &mut Dialogue::new(launch))
        }
        result => result,
    }
}

fn attempt(launch: &Launch, terminal: bool, script: &str, dialogue: &mut Dialogue) -> Result<Escalated, Refusal> {
    let mut escalated = spawn(launch, terminal).map_err(|error| {
        let program = launch.arguments.first().unwrap_or(&launch.method);
        dialogue.refusal(&format!("cannot run {program}: {error}. Install it, or set become_method or become_exe"))
    })?;
    match escalated.converse(script, dialogue) {
        Ok(()) => Ok(escalated),
        Err(refusal) => {
            // A program that now belongs to root cannot be killed, but it ends once its pipes are closed.
            let mut child = escalated.child;
            let _ = child.kill();
            thread::spawn(move || child.wait());
            Err(refusal)
        }
    }
}

fn spawn(launch: &Launch, terminal: bool) -> io::Result<Escalated> {
    let [program, arguments @ .., script] = &launch.arguments[..] else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    // Root can run the very file that this process runs, which has been checked already. Others get a copy of their own.
    let shortcut = os::own_helper_in_shell().unwrap_or_default();
    // su's script stands in single quotes.
    let script =
        script.replace(SHORTCUT, &if launch.method == "su" { shortcut.replace('\'', r"'\''") } else { shortcut });
    let ((their_stdin, stdin), (stdout, their_stdout), (stderr, their_stderr)) =
        (io::pipe()?, io::pipe()?, io::pipe()?);
    let mut command = Command::new(program);
    command.args(arguments).arg(script).stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
    let terminal = terminal.then(open_terminal).transpose()?;
    let slave = terminal.as_ref().map(|terminal| terminal.slave.try_clone()).transpose()?;
    // In a session of its own, sudo does not remember an earlier task's password.
    let detach = move || Ok(setsid().and_then(|_| slave.as_ref().map_or(Ok(()), ioctl_tiocsctty))?);
    // SAFETY: two system calls, which neither allocate nor lock.
    unsafe { command.pre_exec(detach) };
    let side_channels = SideChannels { stderr: file(stderr), terminal };
    Ok(Escalated { child: command.spawn()?, stdin: file(stdin), stdout: file(stdout), side_channels })
}

fn file(descriptor: impl Into<OwnedFd>) -> File {
    descriptor.into().into()
}

fn open_terminal() -> io::Result<Terminal> {
    os::open_terminal().map(|(master, slave)| Terminal { master: master.into(), slave })
}

enum Heard {
    Piped(Vec<u8>),
    OnTerminal(Vec<u8>),
    Silence,
    End,
}

impl Escalated {
    fn converse(&mut self, script: &str, dialogue: &mut Dialogue) -> Result<(), Refusal> {
        let mut asked_on_terminal = false;
        loop {
            // A write fails only when the program has ended, which the next read reports with its last words.
            let _ = match dialogue.next_signal() {
                Some(Signal::Ready) => {
                    return self.stdin.write_all(PREAMBLE.as_bytes()).map_err(|_| dialogue.on_exit());
                }
                Some(Signal::Shell) => self.stdin.write_all(format!("\n{script}\n").as_bytes()),
                Some(Signal::Upload { .. }) => self.upload(),
                Some(_) if os::IS_MACOS => return Err(dialogue.refusal(OUT_OF_REACH)),
                Some(_) => return Err(dialogue.refusal(NOWHERE)),
                None => match self.listen(dialogue).unwrap_or(Heard::End) {
                    Heard::End => return Err(dialogue.on_exit()),
                    Heard::Silence => self.answer(&dialogue.on_silence()?, asked_on_terminal),
                    ref heard @ (Heard::Piped(ref output) | Heard::OnTerminal(ref output)) => {
                        asked_on_terminal = matches!(heard, Heard::OnTerminal(_));
                        Ok(dialogue.hear(output)?)
                    }
                },
            };
        }
    }

    fn listen(&self, dialogue: &Dialogue) -> io::Result<Heard> {
        let terminal = self.side_channels.terminal.as_ref().map(|terminal| &terminal.master);
        // The end of stdout is the end of the program, so it is looked at last.
        let mut sources: Vec<&File> = terminal.into_iter().chain([&self.side_channels.stderr, &self.stdout]).collect();
        let patience = Timespec::try_from(dialogue.patience()).map_err(io::Error::other)?;
        loop {
            let mut polled: Vec<PollFd> = sources.iter().map(|source| PollFd::new(source, PollFlags::IN)).collect();
            retry_on_intr(|| poll(&mut polled, Some(&patience)))?;
            let Some(ready) = polled.iter().position(|source| !source.revents().is_empty()) else {
                return Ok(Heard::Silence);
            };
            let mut output = vec![0; 4096];
            let length = sources[ready].read(&mut output)?;
            output.truncate(length);
            match length {
                0 if ready + 1 == sources.len() => return Ok(Heard::End),
                0 => drop(sources.remove(ready)),
                _ if terminal.is_some_and(|master| std::ptr::eq(master, sources[ready])) => {
                    return Ok(Heard::OnTerminal(output));
                }
                _ => return Ok(Heard::Piped(output)),
            }
        }
    }

    fn answer(&mut self, line: &str, on_terminal: bool) -> io::Result<()> {
        match &mut self.side_channels.terminal {
            Some(terminal) if on_terminal => terminal.master.write_all(line.as_bytes()),
            _ => self.stdin.write_all(line.as_bytes()),
        }
    }

    fn upload(&mut self) -> io::Result<()> {
        let mut program = File::open(os::own_program().ok_or(io::ErrorKind::NotFound)?)?;
        let headers = upload_header(false) + &slice_header(program.metadata()?.len() as usize, true);
        self.stdin.write_all(headers.as_bytes())?;
        io::copy(&mut program, &mut self.stdin).map(drop)
    }
}
