//! `pip`.

mod requirement;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::json;

use super::invoke::{chosen, parse_umask};
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, HostPath, Module, Output, Process, Result, at_least_one, at_most_one,
    choices, parameters, split_words,
};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("pip", Effects::Unknown, "Installs and removes Python packages."),
    run,
};

choices! {
    enum State { Absent = "absent", ForceReinstall = "forcereinstall", Latest = "latest", Present = "present" }
}

parameters! {
    struct Args {
        /// The packages as pip names them, or their paths or URLs.
        name: Option<Vec<String>>,
        /// The version of the one package, or a comparison such as `>=2`.
        version: Option<String>,
        /// A requirements file on the host, instead of `name`.
        requirements: Option<String>,
        /// What should become of the packages.
        state: State = "present",
        /// A virtual environment to work in. It is made if need be.
        virtualenv: Option<HostPath>,
        /// The command that makes it, such as `python3 -m venv`.
        virtualenv_command: HostPath = "virtualenv",
        /// The Python that `virtualenv` puts in it.
        virtualenv_python: Option<String>,
        /// Whether a new virtual environment sees the system's packages.
        virtualenv_site_packages: bool = "false",
        /// The pip to run. By default it is that of `python3`.
        executable: Option<HostPath>,
        /// More arguments for pip, quoted as for a shell.
        extra_args: Option<String>,
        /// Whether the packages are installed as editable.
        editable: bool = "false",
        /// The folder to run pip in.
        chdir: Option<HostPath>,
        /// The umask for the files that pip makes, as octal digits.
        umask: Option<String>,
        /// Whether pip may change a Python that the system's package manager looks after.
        break_system_packages: bool = "false",
    }
}

/// One run of the module.
struct Pip<'a> {
    context: &'a Context<'a>,
    args: Args,
    umask: Option<u32>,
    virtualenv: Option<PathBuf>,
    /// Where the programs run.
    folder: PathBuf,
}

fn run(context: &Context) -> Result<Outcome> {
    let pip = Pip::new(context, context.arguments()?)?;
    let args = &pip.args;
    let names = requirement::gather(args.name.as_deref().unwrap_or_default(), args.version.as_deref().map(str::trim))?;
    let missing = pip.virtualenv.as_ref().filter(|folder| !folder.join("bin/activate").exists());
    let has_work = !names.is_empty() || args.requirements.is_some();
    if missing.is_none() && !has_work {
        context.warn("No valid name or requirements file found.");
        return Ok(Outcome::default());
    }
    if context.check {
        return Ok(Outcome::new(missing.is_some() || pip.would_change(&names)?));
    }
    let mut outcome = Outcome::new(missing.is_some()).with("stdout", "").with("stderr", "");
    if let Some(folder) = missing {
        record(&mut outcome, &pip.creation(folder)?, &pip)?;
    }
    if has_work {
        outcome.changed |= pip.converge(&names, &mut outcome)?;
    }
    let outcome = outcome.with("name", args.name.clone()).with("version", args.version.clone());
    let outcome = outcome.with("state", args.state.to_string()).with("requirements", args.requirements.clone());
    Ok(outcome.with("virtualenv", pip.virtualenv.as_ref().map(|folder| folder.to_string_lossy())))
}

/// Runs a command, and adds what it printed to the outcome.
fn record(outcome: &mut Outcome, words: &[String], pip: &Pip) -> Result<String> {
    let output = pip.succeed(words)?;
    for (name, text) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
        outcome.set(name, format!("{}{text}", outcome.fields[name].as_str().unwrap_or_default()));
    }
    outcome.set("cmd", words);
    Ok(output.stdout)
}

impl<'a> Pip<'a> {
    fn new(context: &'a Context<'a>, mut args: Args) -> Result<Pip<'a>> {
        at_least_one(&[("name", args.name.is_some()), ("requirements", args.requirements.is_some())])?;
        for text in [
            &mut args.version,
            &mut args.requirements,
            &mut args.extra_args,
            &mut args.umask,
            &mut args.virtualenv_python,
        ] {
            text.take_if(|text| text.is_empty());
        }
        for path in [&mut args.virtualenv, &mut args.executable, &mut args.chdir] {
            path.take_if(|path| path.as_str().is_empty());
        }
        at_most_one(&[("name", args.name.is_some()), ("requirements", args.requirements.is_some())])?;
        at_most_one(&[("executable", args.executable.is_some()), ("virtualenv", args.virtualenv.is_some())])?;
        at_most_one(&[("editable", args.editable), ("requirements", args.requirements.is_some())])?;
        if args.state == State::Latest && args.version.is_some() {
            return Err(Failure::new("version is incompatible with state=latest"));
        }
        let absolute = |path: &std::path::Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let virtualenv = args.virtualenv.as_ref().map(|folder| match &args.chdir {
            Some(chdir) => absolute(&chdir.join(folder.as_str())),
            None => absolute(folder),
        });
        // `python3 -m` imports from its folder first, so the default is not `/tmp`, where any user can write.
        let folder = args.chdir.as_deref().map_or_else(|| "/".into(), absolute);
        Ok(Pip { context, umask: args.umask.as_deref().map(parse_umask).transpose()?, virtualenv, folder, args })
    }

    fn process(&self, words: &[String]) -> Process<'a> {
        let mut process = self.context.command(words).directory(&self.folder).umask(self.umask);
        if let Some(folder) = &self.virtualenv {
            let path = self.context.environment.get("PATH").unwrap_or_default();
            process = process.env("PATH", format!("{}/bin:{path}", folder.display()));
        }
        if self.args.break_system_packages { process.env("PIP_BREAK_SYSTEM_PACKAGES", "1") } else { process }
    }

    fn succeed(&self, words: &[String]) -> Result<Output> {
        let output = self.process(words).run()?;
        if output.code == 0 {
            return Ok(output);
        }
        let parts = [("stdout: ", &output.stdout), ("\n:stderr: ", &output.stderr)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty());
        Err(Failure::new(parts.map(|(label, text)| format!("{label}{text}")).collect::<String>())
            .with("cmd", json!(words)))
    }

    /// The words that start pip, and then these.
    fn pip(&self, words: &[&str]) -> Result<Vec<String>> {
        let find = |name: &str| self.context.environment.find_program(name).map(|path| path.display().to_string());
        let start = match (&self.virtualenv, &self.args.executable) {
            (Some(folder), _) => ["pip3", "pip"]
                .iter()
                .find_map(|name| find(&format!("{}/bin/{name}", folder.display())))
                .map(|pip| vec![pip]),
            (_, Some(program)) => find(program.as_str()).map(|pip| vec![pip]),
            _ => find("python3").map(|python| vec![python, "-m".into(), "pip".into()]),
        };
        let name = self.args.executable.as_ref().map_or("pip3", HostPath::as_str);
        let start = start
            .ok_or_else(|| Failure::new(format!("Unable to find any of {name} to use.  pip needs to be installed.")))?;
        Ok(start.into_iter().chain(words.iter().map(|word| (*word).into())).collect())
    }

    fn creation(&self, folder: &std::path::Path) -> Result<Vec<String>> {
        let mut words = split_words("virtualenv_command", self.args.virtualenv_command.as_str())?;
        let is_venv = words.iter().any(|word| matches!(&**word, "venv" | "-mvenv" | "pyvenv"));
        if is_venv && self.args.virtualenv_python.is_some() {
            return Err(Failure::new(
                "virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command",
            ));
        }
        self.context.tool(words.first().map_or("virtualenv", String::as_str))?;
        words.extend(self.args.virtualenv_site_packages.then(|| "--system-site-packages".into()));
        words.extend(self.args.virtualenv_python.as_ref().map(|python| format!("-p{python}")));
        words.push(folder.display().to_string());
        Ok(words)
    }

    fn freeze(&self) -> Result<String> {
        Ok(self.succeed(&self.pip(&["list", "--format=freeze", "--disable-pip-version-check"])?)?.stdout)
    }

    fn converge(&self, names: &[String], outcome: &mut Outcome) -> Result<bool> {
        let args = &self.args;
        let mut words = self.pip(match args.state {
            State::Present => &["install"],
            State::Latest => &["install", "-U"],
            State::ForceReinstall => &["install", "-U", "--force-reinstall"],
            State::Absent => &["uninstall", "-y"],
        })?;
        let extra = split_words("extra_args", args.extra_args.as_deref().unwrap_or_default())?;
        let is_quiet = extra.iter().any(|word| word.starts_with("-q") || word == "--quiet");
        words.extend(extra);
        let editable = chosen(&[("-e", args.editable && args.state != State::Absent)]);
        words.extend(names.iter().flat_map(|name| editable.iter().map(|flag| (*flag).into()).chain([name.clone()])));
        words.extend(args.requirements.iter().flat_map(|file| ["-r".into(), file.clone()]));
        // pip installs from a repository every time, so what it says is no sign of a change.
        let from_repository =
            names.iter().any(|name| ["git+", "hg+", "svn+", "bzr+"].iter().any(|it| name.starts_with(it)));
        let before = (from_repository || is_quiet || args.requirements.is_some()).then(|| self.freeze()).transpose()?;
        let printed = record(outcome, &words, self)?;
        match before {
            Some(before) => Ok(self.freeze()? != before),
            None => Ok(printed.contains("Successfully installed") || printed.contains("Successfully uninstalled")),
        }
    }

    /// Where only the index could tell, the answer is yes.
    fn would_change(&self, names: &[String]) -> Result<bool> {
        let args = &self.args;
        if args.extra_args.is_some()
            || args.requirements.is_some()
            || matches!(args.state, State::Latest | State::ForceReinstall)
        {
            return Ok(true);
        }
        let listing = self.freeze()?;
        let installed: HashMap<_, _> = listing.lines().map(requirement::split).collect();
        for name in names {
            let (project, constraint) = requirement::split(name);
            let is_settled = match installed.get(&project) {
                version if args.state == State::Absent => version.is_none(),
                Some(version) if constraint.is_empty() || constraint == *version => true,
                Some(_) => {
                    let rehearsal = self.process(&self.pip(&["install", "--dry-run", "--no-index", name])?).run()?;
                    rehearsal.code == 0 && !rehearsal.stdout.contains("Would install")
                }
                None => false,
            };
            if !is_settled {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
