//! `reboot`.

use std::time::{Duration, Instant};

use super::{Patience, conclude, refuse_unknown_options};
use crate::actions::{Action, ActionError, Conduct, Host, Invocation, TaskResult};
use crate::compat::shell_words::quote;
use crate::data::Diagnostic;
use crate::modules::framework::{Declaration, Effects, parameters};
use crate::modules::system::seconds;
use crate::transport::TransportError;

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>("reboot", Effects::Unknown, "Reboots the host, and waits until it is back."),
    free_form: None,
    conduct: Conduct { needs_helper: false, ..Conduct::ON_HOST },
    run: |invocation| Box::pin(run(invocation)),
};

parameters! {
    struct Args {
        /// What users who are logged in are told.
        msg: String = "Reboot initiated by Ansible",
        /// The seconds of notice that `shutdown` gives, rounded down to whole minutes.
        pre_reboot_delay: i64 = "0",
        /// The seconds between the command and the first look at the host.
        post_reboot_delay: i64 = "0",
        /// The most seconds to wait for the new boot, and then again for `test_command`.
        reboot_timeout: i64 = "600",
        /// The most seconds for one look at the host. It doubles whenever it runs out.
        connect_timeout: Option<i64>,
        /// A command line to use instead of `shutdown`. It gets neither `msg` nor `pre_reboot_delay`.
        reboot_command: Option<String>,
        /// The only folders in which the command is looked for.
        search_paths: Vec<String> = "/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin",
        /// A command line that prints something else after each boot.
        boot_time_command: String = "cat /proc/sys/kernel/random/boot_id",
        /// A command line that succeeds once the host is ready.
        test_command: String = "whoami",
    }
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    if let Some(refusal) = refuse_unknown_options(invocation, ACTION.declaration) {
        return Ok(refusal);
    }
    let (args, host): (Args, _) = (invocation.arguments(ACTION.declaration)?, invocation.host);
    let finish = |start, rebooted: bool, complaint| {
        let mut result = conclude(start, complaint);
        result.fields.set("rebooted", rebooted);
        Ok(TaskResult { changed: !result.failed, ..result })
    };
    if host.is_controller()? {
        let complaint = "Running reboot with local connection would reboot the control node.";
        return finish(Instant::now(), false, Some(complaint.into()));
    }
    if invocation.check {
        return finish(Instant::now(), true, None);
    }
    let command = args.command(host).await?;
    let old_boot = match ask(host, &args.boot_time_command).await? {
        Ok(boot) => boot,
        Err(said) => return finish(Instant::now(), false, Some(format!("failed to get host boot time info: {said}"))),
    };
    let start = Instant::now();
    match ask(host, &command).await {
        Ok(Err(said)) => return finish(start, false, Some(format!("Reboot command failed. Error was: '{said}'"))),
        // The host may go down before it answers.
        Ok(Ok(_)) | Err(ActionError::Transport(TransportError::Unreachable(_))) => {}
        Err(error) => return Err(error),
    }
    tokio::time::sleep(seconds(args.post_reboot_delay)).await;
    finish(start, true, args.await_return(host, &old_boot).await?)
}

/// What a command line prints: its output if it succeeds, and otherwise both of its streams.
async fn ask(host: &dyn Host, command: &str) -> Result<Result<String, String>, ActionError> {
    let output = host.raw(command, Some("/bin/sh")).await?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
    Ok(if output.code == 0 { Ok(stdout) } else { Err(format!("{stdout}, {stderr}")) })
}

/// A login script may print before the command does.
fn last_line(output: &str) -> &str {
    output.lines().last().unwrap_or_default()
}

impl Args {
    async fn command(&self, host: &dyn Host) -> Result<String, ActionError> {
        let candidates = self.candidates();
        for (program, rest) in &candidates {
            if program.starts_with('/') {
                return Ok(format!("{program} {rest}"));
            }
            let paths: Vec<_> = self.search_paths.iter().map(|folder| quote(&format!("{folder}/{program}"))).collect();
            let search =
                format!(r#"for path in {}; do [ -x "$path" ] && echo "$path" && exit; done; false"#, paths.join(" "));
            if let Ok(found) = ask(host, &search).await? {
                return Ok(format!("{} {rest}", quote(last_line(&found))));
            }
        }
        let (program, folders) = (candidates[0].0, self.search_paths.join(", "));
        Err(Diagnostic::new(format!("Unable to find command \"{program}\" in search paths: {folders}")).into())
    }

    /// Programs to look for, each with the rest of its command line. BusyBox has only `reboot`.
    fn candidates(&self) -> Vec<(&str, String)> {
        if let Some(line) = self.reboot_command.as_deref().map(str::trim).filter(|line| !line.is_empty()) {
            let (program, rest) = line.split_once(' ').unwrap_or((line, ""));
            return vec![(program, rest.into())];
        }
        let guard = if self.msg.starts_with('-') { " --" } else { "" };
        let words = format!("-r{guard} {} {}", self.pre_reboot_delay.max(0) / 60, quote(&self.msg));
        vec![("shutdown", words), ("reboot", String::new())]
    }

    /// What did not happen in time, if anything.
    async fn await_return(&self, host: &dyn Host, old_boot: &str) -> Result<Option<String>, ActionError> {
        let attempt = seconds(self.connect_timeout.unwrap_or(10));
        let patience = Patience { total: seconds(self.reboot_timeout), attempt, between: Duration::from_secs(1) };
        let has_rebooted = async || {
            Ok(match ask(host, &self.boot_time_command).await? {
                Ok(boot) if boot.is_empty() || boot == old_boot => Some("boot time has not changed".into()),
                answer => answer.err(),
            })
        };
        let is_ready = async || Ok(ask(host, &self.test_command).await?.err());
        let stage = if patience.until(host, has_rebooted).await?.is_some() {
            "last boot time check"
        } else if patience.until(host, is_ready).await?.is_some() {
            "post-reboot test command"
        } else {
            return Ok(None);
        };
        Ok(Some(format!("Timed out waiting for {stage} (timeout={})", self.reboot_timeout)))
    }
}
