//! The host's half of a module that is not native: Python on a warm interpreter, or any other program.

mod code;
mod interpreter;
mod reply;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

pub use reply::outcome_of;

use crate::modules::framework::{
    Context, Declaration, Effects, Environment, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::draft::{Draft, Safeguards};
use crate::modules::host::{digest, paths, upload::Upload};
use crate::wire::Outcome;
use code::CodeArgs;

/// Where a module of the JSON-argument kind wants its arguments.
pub const JSON_ARGUMENTS: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";

/// In place of an interpreter's path, this asks for the host's best Python.
pub const DISCOVER: &str = "auto";

pub const DISCOVERED: &str = "discovered_interpreter_python";

/// Nothing in the current folder may stand in for a module of Python's own. This runs the last argument.
pub const PREAMBLE: &str = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop())";

const PYTHONS: [&str; 8] =
    ["python3.14", "python3.13", "python3.12", "python3.11", "python3.10", "python3.9", "/usr/bin/python3", "python3"];

pub static PYTHON: Module = Module {
    declaration: Declaration::new::<PythonArgs>("python module", Effects::Unknown, "Runs a module written in Python."),
    run: |context| run_python(context, &context.arguments()?),
};

pub static PROGRAM: Module = Module {
    declaration: Declaration::new::<ProgramArgs>("program module", Effects::Unknown, "Runs a program as a module."),
    run: |context| run_program(context, &context.arguments()?),
};

pub static PUT: Module = Module {
    declaration: Declaration::new::<PutArgs>("put file", Effects::Unknown, "Takes a file from an action plugin."),
    run: |context| put(context, &context.arguments()?),
};

parameters! {
    struct PythonArgs {
        /// The name to import.
        module: String,
        /// How Ansible's library reads and writes JSON for it.
        profile: String,
        /// As JSON.
        arguments: String,
        /// A command's words.
        interpreter: Vec<String>,
    }
    + code: CodeArgs
}

parameters! {
    struct ProgramArgs {
        /// The name of its file.
        name: String,
        /// What its file of arguments holds.
        arguments: String,
        /// Whether the arguments go into its own text instead.
        embeds_arguments: bool,
        /// A command's words, or none for a binary.
        interpreter: Vec<String>,
    }
    + code: CodeArgs
}

parameters! {
    struct PutArgs {
        /// Where the payload goes.
        path: HostPath,
    }
}

fn run_python(context: &Context, args: &PythonArgs) -> Result<Outcome> {
    with_interpreter(&args.interpreter, |words| {
        let task = interpreter::Task { module: &args.module, profile: &args.profile, arguments: &args.arguments };
        let output = interpreter::run(context, words, &args.code.obtain(context)?, &task)?;
        let mut outcome = reply::read(&output, context.diff);
        // Ansible reports what a background job wrote there.
        if args.code.is_enclosed() && !output.stderr.is_empty() {
            outcome.set("stderr", output.stderr);
        }
        Ok(outcome)
    })
}

fn run_program(context: &Context, args: &ProgramArgs) -> Result<Outcome> {
    let code = args.code.obtain(context)?;
    let code = &code.first().ok_or_else(|| Failure::new("the call has no program"))?.bytes;
    let upload = Upload::prepare(&args.name)?;
    let program = upload.path();
    let arguments = program.folder().child(format!("{}.args", args.name));
    let written = match args.embeds_arguments {
        true => fs::write(&program, String::from_utf8_lossy(code).replace(JSON_ARGUMENTS, &args.arguments)),
        false => fs::write(&program, code).and_then(|()| fs::write(&arguments, &args.arguments)),
    };
    written.and_then(|()| fs::set_permissions(&program, Permissions::from_mode(0o700))).could_not("write", &program)?;
    with_interpreter(&args.interpreter, |words| {
        let files = [program.as_str(), arguments.as_str()].into_iter().take(if args.embeds_arguments { 1 } else { 2 });
        Ok(reply::read(&context.command(words.iter().map(String::as_str).chain(files)).run()?, context.diff))
    })
}

/// An interpreter that had to be discovered becomes a fact.
fn with_interpreter(words: &[String], run: impl Fn(&[String]) -> Result<Outcome>) -> Result<Outcome> {
    let Some((_, options)) = words.split_first().filter(|(program, _)| *program == DISCOVER) else { return run(words) };
    let found = PYTHONS.iter().find_map(|name| Environment::default().find_program(name)).ok_or_else(|| {
        Failure::new(
            "This module needs Python, and the host has none. Install python3, or set ansible_python_interpreter.",
        )
    })?;
    let found = found.display().to_string();
    let mut outcome = run(&[std::slice::from_ref(&found), options].concat())?;
    outcome.facts.get_or_insert_default().insert(DISCOVERED.into(), found.into());
    Ok(outcome)
}

fn put(context: &Context, PutArgs { path }: &PutArgs) -> Result<Outcome> {
    let (target, attributes, safeguards) = (paths::through_link(path), Attributes::default(), Safeguards::default());
    let mut draft = Draft::new(context, &target, &attributes, &safeguards)?;
    context.receive(&[0], |_, content| digest::pour(content, draft.file()).map(drop).could_not("write", path))?;
    draft.commit().map(|_| Outcome::new(true))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn a_file_that_is_put_replaces_the_old_one_without_writing_into_it() {
        let mut scratch = Scratch::default();
        scratch.write("file", "old");
        scratch.set_mode("file", 0o640);
        let old = std::fs::File::open(scratch.path("file")).unwrap();
        scratch.payloads = vec!["new".into()];
        scratch.succeed("put file", json!({"path": "file"}));
        assert_eq!((&*scratch.read("file"), scratch.mode("file")), ("new", 0o640));
        assert_eq!(std::io::read_to_string(old).unwrap(), "old");
    }
}
