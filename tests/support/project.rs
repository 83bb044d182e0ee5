//! A folder with an inventory and a playbook, and whole runs of the binary in it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

pub struct Project(TempDir);

pub struct Run {
    /// None after a signal.
    pub code: Option<i32>,
    /// Both streams.
    pub printed: String,
}

/// `RUNBOOK_BINARY` names another build to test, such as an optimised one.
fn binary() -> OsString {
    let given = env::var_os("RUNBOOK_BINARY").map(|given| fs::canonicalize(given).unwrap().into());
    // An example shares this module, and cargo builds no binary for one.
    given.or(option_env!("CARGO_BIN_EXE_runbook").map(OsString::from)).expect("this is a test")
}

impl Project {
    pub fn new(inventory: &[String], playbook: &str) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.write("hosts.ini", inventory.join("\n"));
        project.write("site.yml", playbook);
        fs::create_dir(project.path("home")).unwrap();
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn shell(&self, script: &str) -> String {
        super::shell_in(self.0.path(), script)
    }

    /// The shell that becomes the run does `prelude` first.
    pub fn command(&self, prelude: &str, flags: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", &format!("{prelude}\nexec \"$0\" -i hosts.ini site.yml {flags}")]).arg(binary());
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.path("home"));
        command
    }

    pub fn run(&self, flags: &str) -> Run {
        self.run_after("", flags)
    }

    pub fn run_after(&self, prelude: &str, flags: &str) -> Run {
        let output = self.command(prelude, flags).output().unwrap();
        Run { code: output.status.code(), printed: String::from_utf8([output.stdout, output.stderr].concat()).unwrap() }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "{}", self.tail());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(self.printed.contains(text), "{text:?} is not in:\n{}", self.tail());
        self
    }

    pub fn count(&self, text: &str) -> usize {
        self.printed.matches(text).count()
    }

    pub fn tail(&self) -> &str {
        &self.printed[self.printed.ceil_char_boundary(self.printed.len().saturating_sub(6000))..]
    }
}
