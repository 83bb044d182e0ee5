//! The commands that contact no host, run as a user runs them, and the layout of the sources.

mod architecture;
mod inventory;
mod roles;
mod vault;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A scratch folder that is both the home and the current directory.
struct Project(TempDir);

struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        for (name, content) in [("ansible.cfg", ""), ("tmp/.keep", "")].iter().chain(files) {
            let path = project.path(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a shell command, in which `runbook` is the binary under test.
    fn run(&self, command: &str) -> Outcome {
        let binary = PathBuf::from(env!("CARGO_BIN_EXE_runbook"));
        let output = Command::new("sh")
            .args(["-c", command])
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", format!("{}:/usr/bin:/bin", binary.parent().unwrap().display()))
            .envs([("HOME", self.path("")), ("TMPDIR", self.path("tmp"))])
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The output of a command that must succeed.
    fn output(&self, command: &str) -> String {
        let outcome = self.run(command);
        assert_eq!(outcome.code, 0, "{command}: {}", outcome.stderr);
        outcome.stdout
    }

    fn assert_fails(&self, command: &str, code: i32, message: &str) {
        let outcome = self.run(command);
        assert!(outcome.stderr.contains(message), "{command}: {}", outcome.stderr);
        assert_eq!(outcome.code, code, "{command}");
    }
}
