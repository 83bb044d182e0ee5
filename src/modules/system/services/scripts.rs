//! Services that are scripts in `/etc/init.d`, under SysV init or OpenRC.

use std::path::{Path, PathBuf};

use super::{State, not_found, running_label};
use crate::modules::framework::{Context, Failure, Output, Process, Result, parameters, split_words};
use crate::modules::host::diff::Changes;
use crate::modules::host::root::Root;
use crate::modules::system::{seconds, words};
use crate::wire::Outcome;

parameters! {
    pub(super) struct Options {
        /// Without systemd: text in a process's command line that shows the service to be running.
        pattern: Option<String>,
        /// Without systemd: the seconds between stopping and starting, in a restart.
        sleep: Option<i64>,
        /// With OpenRC: the runlevel that `enabled` is about, if not `default`.
        runlevel: Option<String>,
        /// Without systemd: further words for the script.
        arguments | "args": Option<String>,
    }
}

impl Options {
    pub(super) fn given(&self) -> impl Iterator<Item = &'static str> {
        let all = [
            ("pattern", self.pattern.is_some()),
            ("runlevel", self.runlevel.is_some()),
            ("sleep", self.sleep.is_some()),
            ("arguments", self.arguments.is_some()),
        ];
        all.into_iter().filter_map(|(name, given)| given.then_some(name))
    }
}

fn path(name: &str) -> PathBuf {
    Path::new("/etc/init.d").join(name)
}

pub(super) fn exists(name: &str) -> bool {
    !name.contains('/') && path(name).is_file()
}

pub(super) fn starts_at_boot(name: &str) -> bool {
    has_link('S', name)
}

/// `S01name` starts a service in a runlevel, and `K01name` stops it.
fn has_link(kind: char, name: &str) -> bool {
    let root = Root::system();
    let mut links = "S0123456".chars().flat_map(|level| root.list(&format!("/etc/rc{level}.d")));
    links.any(|link| link.starts_with(kind) && link.get(3..) == Some(name))
}

pub(super) fn manage(
    context: &Context,
    name: &str,
    state: Option<State>,
    enabled: Option<bool>,
    options: &Options,
) -> Result<Outcome> {
    let script = Script { context, name, options, is_openrc: context.environment.find_program("rc-service").is_some() };
    if !script.is_openrc && !exists(name) {
        return Err(not_found(name));
    }
    let (mut outcome, mut changes) = (Outcome::default().with("name", name), Changes::default());
    if let Some(wanted) = enabled {
        outcome.set("enabled", wanted);
        if script.is_enabled()? != wanted {
            changes.record("enabled", !wanted, wanted);
            if !context.check {
                script.set_enabled(wanted)?;
            }
        }
    }
    if let Some(wanted) = state {
        outcome.set("state", wanted.result());
        let is_running = script.is_running()?;
        // A script's status is often wrong, so a restart does not go by it.
        if let Some(verb) = wanted.verb(is_running || wanted == State::Restarted) {
            changes.record("state", running_label(is_running), wanted.to_string());
            if !context.check {
                script.act(verb)?;
            }
        }
    }
    Ok(outcome.with_changes(context, changes))
}

struct Script<'a> {
    context: &'a Context<'a>,
    name: &'a str,
    options: &'a Options,
    is_openrc: bool,
}

impl Script<'_> {
    fn runlevel(&self) -> Result<&str> {
        let runlevel = self.options.runlevel.as_deref().unwrap_or("default");
        words::plain_name("runlevel", runlevel).map(|()| runlevel)
    }

    fn is_enabled(&self) -> Result<bool> {
        if !self.is_openrc {
            return Ok(starts_at_boot(self.name));
        }
        let (runlevel, shown) = (self.runlevel()?, self.context.tool("rc-update")?.arg("show").succeed()?.stdout);
        Ok(runlevels(&shown).any(|(name, levels)| name == self.name && levels.contains(&runlevel)))
    }

    fn set_enabled(&self, wanted: bool) -> Result<()> {
        let either = |on, off| if wanted { on } else { off };
        let run = |tool, words: &[&str]| accept(self.context.tool(tool)?.args(words).run()?);
        let has = |tool| self.context.environment.find_program(tool).is_some();
        if self.is_openrc {
            run("rc-update", &[either("add", "delete"), self.name, self.runlevel()?])
        } else if has("update-rc.d") {
            if wanted && !has_link('K', self.name) {
                run("update-rc.d", &[self.name, "defaults"])?;
            }
            run("update-rc.d", &[self.name, either("enable", "disable")])
        } else {
            run("chkconfig", &["--add", self.name])?;
            run("chkconfig", &[self.name, either("on", "off")])
        }
    }

    fn is_running(&self) -> Result<bool> {
        if let Some(pattern) = self.options.pattern.as_deref().filter(|pattern| !pattern.is_empty()) {
            return Ok(some_process_mentions(pattern));
        }
        let status = self.command("status")?.run()?;
        let verdict = if self.is_openrc { Some(status.code == 0) } else { read_status(self.name, &status) };
        verdict.ok_or_else(|| Failure::new("failed determining service state, possible typo of service name?"))
    }

    fn act(&self, verb: &str) -> Result<()> {
        /// What OpenRC's `status` exits with for a service that must be reset before it can start.
        const CRASHED: i32 = 32;
        if self.is_openrc && verb == "start" && self.command("status")?.run()?.code == CRASHED {
            self.command("zap")?.run()?;
        }
        if self.is_openrc || verb != "restart" {
            return accept(self.command(verb)?.run()?);
        }
        // Not every script can restart. Stopping fails for some when they are not running, which is no matter.
        self.command("stop")?.run()?;
        self.context.pause(seconds(self.options.sleep.unwrap_or(0)))?;
        accept(self.command("start")?.run()?)
    }

    fn command(&self, verb: &str) -> Result<Process<'_>> {
        let arguments = split_words("arguments", self.options.arguments.as_deref().unwrap_or_default())?;
        let command = match self.context.tool(if self.is_openrc { "rc-service" } else { "service" }) {
            Ok(front) => front.arg(self.name),
            Err(_) => self.context.command([path(self.name)]),
        };
        Ok(command.arg(verb).args(arguments))
    }
}

fn accept(output: Output) -> Result<()> {
    match output.code {
        0 => Ok(()),
        _ => Err(Failure::new(if output.stderr.is_empty() { output.stdout } else { output.stderr })),
    }
}

/// The `name | runlevel...` lines of `rc-update show`.
pub(super) fn runlevels(shown: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let rows = shown.lines().filter_map(|line| line.split_once('|'));
    rows.map(|(name, levels)| (name.trim(), levels.split_whitespace().collect()))
}

/// LSB's exit codes decide, but some scripts exit with 0 whatever they print.
fn read_status(name: &str, status: &Output) -> Option<bool> {
    if matches!(status.code, 1..=4 | 69) {
        return Some(false);
    }
    let is_one_line = status.stdout.lines().count() <= 1;
    let said = if is_one_line { status.stdout.to_lowercase().replace(&name.to_lowercase(), "") } else { String::new() };
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    if says(&["stop", "dead", "could not access pid file"]) || says(&["run"]) && says(&["not "]) {
        return Some(false);
    }
    (status.code == 0 || says(&["run", "start"]) && !says(&["not "])).then_some(true)
}

fn some_process_mentions(pattern: &str) -> bool {
    let root = Root::system();
    let processes = root.list("/proc").into_iter().filter(|name| name.parse::<u32>().is_ok());
    let mut lines = processes.map(|pid| root.text(&format!("/proc/{pid}/cmdline")).replace('\0', " "));
    // An ad hoc run on this very host has the pattern in its own command line.
    lines.any(|line| line.contains(pattern) && !line.contains("pattern="))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_scripts_say_of_themselves() {
        for (code, stdout, expected) in [
            (0, "stopwatch is running.\n", Some(true)),
            (0, "stopwatch is not running\n", Some(false)),
            (0, "Stopped\n", Some(false)),
            (0, "one worker stopped\ntwo running\n", Some(true)),
            (3, "", Some(false)),
            (7, "started\n", Some(true)),
            (7, "usage\n", None),
        ] {
            let status = Output { code, stdout: stdout.into(), stderr: String::new() };
            assert_eq!(read_status("stopwatch", &status), expected, "{stdout}");
        }
    }
}
