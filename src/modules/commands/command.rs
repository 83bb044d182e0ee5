//! `command` and `shell`.

use std::path::Path;

use jiff::{Timestamp, Zoned};
use serde_json::Value as Json;

use crate::compat::shell_words::{self, Comments};
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, HostPath, Module, Result, at_least_one, at_most_one, parameters,
};
use crate::modules::host::{clock, wildcard};
use crate::wire::Outcome;

pub static COMMAND: Module = Module {
    declaration: Declaration::new::<CommandArgs>("command", Effects::Unknown, "Runs a program, without a shell."),
    run: command,
};

pub static SHELL: Module = Module {
    declaration: Declaration::new::<ShellArgs>("shell", Effects::Unknown, "Runs a command line in a shell."),
    run: shell,
};

parameters! {
    struct CommandArgs {
        /// Whether `$NAME` and a leading `~` in each word are expanded.
        expand_argument_vars: bool = "true",
        /// Has no effect but a warning; `shell` can choose its interpreter.
        executable: Option<String>,
    }
    + run: RunArgs
}

parameters! {
    struct ShellArgs {
        /// The shell to use instead of `/bin/sh`.
        executable: Option<String>,
    }
    + run: RunArgs
}

parameters! {
    struct RunArgs {
        /// The command line. It can also be written straight after the module's name.
        cmd | "_raw_params": Option<String>,
        /// The command as a list of words, which need no quoting.
        argv: Option<Vec<String>>,
        /// The folder to run in.
        chdir: Option<HostPath>,
        /// A path or wildcard. If it exists, the command does not run.
        creates: Option<HostPath>,
        /// A path or wildcard. Unless it exists, the command does not run.
        removes: Option<HostPath>,
        /// Text for the command's standard input.
        stdin: Option<String>,
        /// Whether a newline is added to `stdin`.
        stdin_add_newline: bool = "true",
        /// Whether line ends are removed from the end of `stdout` and `stderr`.
        strip_empty_ends: bool = "true",
    }
}

fn command(context: &Context) -> Result<Outcome> {
    let CommandArgs { expand_argument_vars, executable, run } = context.arguments()?;
    if let Some(executable) = executable.filter(|name| !name.is_empty()) {
        context.warn(format!("'executable' is no longer supported by command, which runs no shell: '{executable}'"));
    }
    let words = match run.line()? {
        Some(line) => shell_words::split(line, Comments::Keep).map_err(|error| Failure::new(error.to_string()))?,
        None => run.argv.clone().unwrap_or_default(),
    };
    let expand = |word: &String| if expand_argument_vars { context.environment.expand(word) } else { word.clone() };
    run.execute(context, words.iter().map(expand).collect(), words.into())
}

fn shell(context: &Context) -> Result<Outcome> {
    let ShellArgs { executable, run } = context.arguments()?;
    let (line, shown) = match run.line()? {
        Some(line) => (line.to_string(), line.into()),
        None => {
            let words: Vec<_> = run.argv.iter().flatten().map(|word| shell_words::quote(word)).collect();
            (words.join(" "), run.argv.clone().into())
        }
    };
    let shell = executable.filter(|name| !name.is_empty()).unwrap_or_else(|| "/bin/sh".into());
    let words = if line.is_empty() { Vec::new() } else { vec![shell, "-c".into(), line] };
    run.execute(context, words, shown)
}

impl RunArgs {
    /// The command line, unless the command was given as words.
    fn line(&self) -> Result<Option<&str>> {
        let forms = [("cmd", self.cmd.is_some()), ("argv", self.argv.is_some())];
        at_most_one(&forms)?;
        at_least_one(&forms)?;
        Ok(self.cmd.as_deref())
    }

    fn execute(&self, context: &Context, words: Vec<String>, shown: Json) -> Result<Outcome> {
        let mut outcome = Outcome::new(false).with("stdout", "").with("stderr", "").with("rc", Json::Null);
        outcome.set("cmd", shown);
        ["start", "end", "delta"].into_iter().for_each(|name| outcome.set(name, Json::Null));
        if words.is_empty() {
            return Err(outcome.with("rc", 256).fail("no command given"));
        }
        let chdir = self.chdir.as_ref().filter(|path| !path.as_str().is_empty());
        if let Some(Err(error)) = chdir.map(|path| path.join(".").metadata()) {
            return Err(outcome.fail("Unable to change directory before execution.").because(&error));
        }
        let directory = chdir.map(HostPath::as_ref).or(context.environment.directory.as_deref());
        if let Some((path, state)) = self.reason_not_to_run(directory.unwrap_or(Path::new("."))) {
            let did = if context.check { "Would" } else { "Did" };
            outcome.set("stdout", format!("skipped, since {path} {state}"));
            return Ok(outcome.with("rc", 0).with("msg", format!("{did} not run command since '{path}' {state}")));
        }
        if context.check {
            outcome.changed = self.creates.is_some() || self.removes.is_some();
            outcome.skipped = !outcome.changed;
            return Ok(outcome.with("rc", 0).with("msg", "Command would have run if not in check mode"));
        }
        let input = self.input();
        let mut process = context.users_command(words).stdin(input.as_bytes());
        if let Some(directory) = directory {
            process = process.directory(directory);
        }
        let start = clock::now(&context.environment);
        let output = process.run()?;
        record_times(&mut outcome, &start, &Timestamp::now().to_zoned(start.time_zone().clone()));
        outcome.changed = true;
        outcome.set("stdout", self.trim(output.stdout));
        outcome.set("stderr", self.trim(output.stderr));
        match output.code {
            0 => Ok(outcome.with("rc", 0).with("msg", "")),
            code => Err(outcome.with("rc", code).fail("The command exited with a non-zero return code.")),
        }
    }

    fn reason_not_to_run(&self, directory: &Path) -> Option<(&HostPath, &'static str)> {
        let conditions = [(&self.creates, true, "exists"), (&self.removes, false, "does not exist")];
        conditions.into_iter().find_map(|(pattern, stops_if_found, state)| {
            let pattern = pattern.as_ref().filter(|pattern| !pattern.as_str().is_empty())?;
            let found = !wildcard::expand(directory, pattern.as_str()).is_empty();
            (found == stops_if_found).then_some((pattern, state))
        })
    }

    fn input(&self) -> String {
        match self.stdin.as_deref().unwrap_or_default() {
            text if self.stdin_add_newline && !text.is_empty() => format!("{text}\n"),
            text => text.into(),
        }
    }

    fn trim(&self, mut text: String) -> String {
        if self.strip_empty_ends {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
        }
        text
    }
}

fn record_times(outcome: &mut Outcome, start: &Zoned, end: &Zoned) {
    for (name, moment) in [("start", start), ("end", end)] {
        outcome.set(name, moment.strftime("%Y-%m-%d %H:%M:%S.%6f").to_string());
    }
    let delta = end.duration_since(start).unsigned_abs();
    let (seconds, micros) = (delta.as_secs(), delta.subsec_micros());
    outcome.set("delta", format!("{}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::Controller;
    use crate::modules::testing::Scratch;

    #[test]
    fn returns_what_the_program_did() {
        let mut scratch = Scratch::default();
        scratch.environment.push(("WORD".into(), "a b".into()));
        scratch.write("sub/file", "");
        let cases = [
            ("command", json!({"cmd": "printf [%s] $WORD '$WORD' * >"}), "[a b][a b][*][>]", 0),
            ("command", json!({"argv": ["echo", "$WORD", 7], "expand_argument_vars": false}), "$WORD 7", 0),
            ("command", json!({"cmd": "cat", "stdin": "x", "strip_empty_ends": false}), "x\n", 0),
            ("command", json!({"cmd": "ls", "chdir": "sub"}), "file", 0),
            ("command", json!({"cmd": "no-such-program"}), "", 2),
            ("command", json!({"cmd": "false", "chdir": "sub", "creates": "f*"}), "skipped, since f* exists", 0),
            ("command", json!({"cmd": "false", "removes": "x"}), "skipped, since x does not exist", 0),
            ("shell", json!({"cmd": "echo $WORD; exit 255"}), "a b", 255),
            ("shell", json!({"cmd": "kill -TERM $$"}), "", -15),
            ("shell", json!({"cmd": "yes | head -1; echo $0"}), "y\n/bin/sh", 0),
        ];
        for (module, args, stdout, code) in cases {
            let outcome = scratch.call(module, args);
            assert_eq!((&outcome.fields["stdout"], &outcome.fields["rc"]), (&json!(stdout), &json!(code)));
            assert_eq!(outcome.failed, code != 0);
        }
    }

    #[test]
    fn check_mode_runs_nothing() {
        let mut scratch = Scratch::default();
        scratch.check = true;
        assert!(scratch.succeed("shell", json!({"cmd": "touch x"})).skipped);
        assert!(scratch.succeed("shell", json!({"cmd": "touch x", "creates": "x"})).changed);
        assert!(!scratch.path("x").exists());
    }

    #[test]
    fn large_streams_do_not_stall_each_other() {
        let text = "x".repeat(3 << 20);
        let outcome = Scratch::default().succeed("shell", json!({"cmd": "seq 100000 >&2; cat", "stdin": text}));
        assert!(outcome.fields["stdout"] == text);
        assert!(outcome.fields["stderr"].as_str().unwrap().ends_with("\n100000"));
    }

    #[test]
    fn a_daemon_holding_stdout_neither_blocks_nor_dies() {
        let scratch = Scratch::default();
        let daemon = "mkfifo go done; (read _ <go; echo late; echo alive >done) & echo started";
        assert_eq!(scratch.succeed("shell", json!({"cmd": daemon})).fields["stdout"], "started");
        assert_eq!(scratch.succeed("shell", json!({"cmd": "echo >go; timeout 30 cat done"})).fields["stdout"], "alive");
    }

    #[test]
    fn cancelling_ends_the_command() {
        let scratch = Scratch::default();
        scratch.cancellation().cancel();
        assert_eq!(scratch.call("command", json!({"cmd": "sleep 600"})).fields["rc"], -9);
    }
}
