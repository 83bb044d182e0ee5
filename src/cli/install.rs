//! `runbook install`: ansible-core in a private environment, and a project's roles and collections.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;

use super::exit::{Exit, Failure};
use crate::clients::python;
use crate::data::{Diagnostic, Result};
use crate::report::console;

const ANSIBLE_CORE: &str = "ansible-core>=2.18,<2.22";

/// Installs ansible-core for Python modules and plugins, unless it is there, and then roles and collections.
#[derive(Parser)]
#[command(infer_long_args = true)]
pub struct Install {
    /// A file of roles and collections, as ansible-galaxy reads it
    #[arg(short, long, value_name = "FILE")]
    requirements: Vec<PathBuf>,
}

pub fn run(Install { requirements }: Install) -> Result<Exit, Failure> {
    for file in &requirements {
        std::fs::File::open(file).map_err(|error| Diagnostic::unreadable(file, &error))?;
    }
    let python = match python::start() {
        Ok(()) => python::locate()?.into(),
        Err(unfit) if python::is_chosen() => return Err(unfit.into()),
        Err(_) => install_core()?,
    };
    console::line(&format!("ansible-core is installed for {}", python.display()));
    for file in &requirements {
        finish(Command::new(&python).args(["-P", "-m", "ansible.cli.galaxy", "install", "-r"]).arg(file))?;
    }
    Ok(Exit::Success)
}

/// Returns the new environment's Python. One that is only half made would be found by later runs, so it goes.
fn install_core() -> Result<PathBuf> {
    let folder = python::private_environment().ok_or_else(|| Diagnostic::new("HOME is not set"))?;
    let python = folder.join("bin/python");
    match create(&folder, &python) {
        Ok(()) => Ok(python),
        Err(error) => {
            let _ = std::fs::remove_file(python);
            Err(error.help("ansible-core needs uv, or else python3 3.11 or later with its venv module"))
        }
    }
}

fn create(folder: &Path, python: &Path) -> Result<()> {
    if Command::new("uv").arg("--version").output().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        finish(Command::new("python3").args(["-I", "-m", "venv", "--clear"]).arg(folder))?;
        return finish(Command::new(python).args(["-I", "-m", "pip", "install", "--quiet", ANSIBLE_CORE]));
    }
    finish(Command::new("uv").args(["venv", "--no-project", "--allow-existing", "--python", ">=3.11"]).arg(folder))?;
    finish(Command::new("uv").args(["pip", "install", ANSIBLE_CORE, "--python"]).arg(python))
}

fn finish(command: &mut Command) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Diagnostic::new(format!("'{line}' failed ({status})"))),
        Err(error) => Err(Diagnostic::new(format!("cannot run '{line}': {error}"))),
    }
}
