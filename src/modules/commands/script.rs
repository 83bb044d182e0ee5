//! The host's half of `script`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::compat::shell_words::{self, Comments};
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, at_least_one, parameters,
};
use crate::modules::host::upload::Upload;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("script", Effects::Unknown, "Runs a script from the controller on the host."),
    run,
};

parameters! {
    pub struct Args {
        /// The script, looked for in `files/` too, and then its arguments, which the host's shell reads.
        cmd | "_raw_params": Option<String>,
        /// The command that runs the script, instead of its `#!` line.
        executable: Option<String>,
        /// The absolute path of the folder to run in.
        chdir: Option<HostPath>,
        /// A path. If it exists, the script does not run.
        creates: Option<HostPath>,
        /// A path. Unless it exists, the script does not run.
        removes: Option<HostPath>,
        /// Whether a script in a vault is decrypted.
        decrypt: bool = "true",
    }
}

impl Args {
    /// The script's name, and the rest of the line as it was written.
    pub fn split(&self) -> Result<(String, &str)> {
        at_least_one(&[("_raw_params", self.cmd.is_some()), ("cmd", self.cmd.is_some())])?;
        let line = self.cmd.as_deref().unwrap_or_default().trim();
        let mut ends = line.match_indices(char::is_whitespace).map(|(end, _)| end).chain([line.len()]);
        let first =
            ends.find_map(|end| Some((shell_words::split(&line[..end], Comments::Keep).ok()?.pop()?, &line[end..])));
        first.ok_or_else(|| Failure::new("cmd must begin with the name of a script"))
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let [chdir, creates, removes] =
        [&args.chdir, &args.creates, &args.removes].map(|it| it.as_ref().filter(|it| !it.as_str().is_empty()));
    if let Some(path) = creates.filter(|path| path.exists()) {
        return Ok(Outcome::skipped(format!("{path} exists, matching creates option")));
    }
    if let Some(path) = removes.filter(|path| !path.exists()) {
        return Ok(Outcome::skipped(format!("{path} does not exist, matching removes option")));
    }
    if let Some(path) = chdir.filter(|path| !path.as_str().starts_with('/')) {
        return Err(Failure::new(format!("chdir {path} must be an absolute path for a Unix-aware remote node")));
    }
    if context.check {
        let unknown = Outcome::skipped("Check mode is not supported for this task.");
        return Ok(if creates.or(removes).is_some() { Outcome::new(true) } else { unknown });
    }
    let (name, arguments) = args.split()?;
    let upload = Upload::receive(context, name.rsplit('/').next().unwrap_or_default())?;
    let script = upload.path();
    fs::set_permissions(&script, Permissions::from_mode(0o700)).could_not("write", &script)?;
    let line = format!(
        "{} {}{arguments}",
        args.executable.as_deref().unwrap_or_default(),
        shell_words::quote(script.as_str())
    );
    let mut shell = context.users_command(["/bin/sh", "-c", &line]);
    if let Some(folder) = chdir {
        shell = shell.directory(folder);
    }
    let output = shell.run()?;
    let outcome =
        Outcome::new(true).with("rc", output.code).with("stdout", output.stdout).with("stderr", output.stderr);
    if output.code == 0 { Ok(outcome) } else { Err(outcome.fail("non-zero return code")) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn runs_the_payload_with_its_arguments() {
        let mut scratch = Scratch::default();
        scratch.payloads = vec![b"echo \"${0##*/}|$1|$2\"".into()];
        let outcome =
            scratch.succeed("script", json!({"cmd": "'my dir/a b.sh' 'x  y' $((1+1))", "executable": "sh -e"}));
        assert_eq!(outcome.fields["stdout"], "a b.sh|x  y|2\n");
        assert!(scratch.succeed("script", json!({"cmd": "a.sh", "creates": "."})).skipped);
    }
}
