//! Runs modules in a scratch folder, for tests.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value as Json;

use super::framework::PayloadSink;
use super::{Cancellation, Controller};
use crate::wire::{Call, Outcome};

/// Relative paths start in a folder that lives as long as this.
pub struct Scratch {
    folder: tempfile::TempDir,
    pub check: bool,
    probe: bool,
    pub diff: bool,
    pub environment: Vec<(String, String)>,
    pub payloads: Vec<Vec<u8>>,
    cancellation: Cancellation,
}

impl Default for Scratch {
    fn default() -> Scratch {
        Scratch {
            folder: tempfile::tempdir().unwrap(),
            check: false,
            probe: false,
            diff: false,
            environment: Vec::new(),
            payloads: Vec::new(),
            cancellation: Cancellation::default(),
        }
    }
}

impl Scratch {
    pub fn call(&self, module: &str, args: Json) -> Outcome {
        let call = Call {
            module: module.into(),
            args: serde_json::from_value(args).unwrap(),
            check: self.check || self.probe,
            probe: self.probe,
            diff: self.diff,
            environment: self.environment.clone(),
            directory: Some(self.folder.path().display().to_string()),
            ..Call::default()
        };
        super::run(&call, self)
    }

    #[track_caller]
    pub fn succeed(&self, module: &str, args: Json) -> Outcome {
        let outcome = self.call(module, args);
        assert!(!outcome.failed, "{outcome:?}");
        outcome
    }

    /// Checks that a change is predicted, then made, and then not needed. Returns the outcome of making it.
    #[track_caller]
    pub fn converge(&mut self, module: &str, args: Json) -> Outcome {
        let [predicted, made, repeated] = [true, false, false].map(|check| {
            self.check = check;
            self.succeed(module, args.clone())
        });
        assert_eq!([predicted.changed, made.changed, repeated.changed], [true, true, false], "{args}");
        made
    }

    /// Whether a probe would stand in for the real call.
    pub fn is_settled_ahead(&mut self, module: &str, args: Json) -> bool {
        self.probe = true;
        let outcome = self.call(module, args);
        self.probe = false;
        !(outcome.changed || outcome.failed || outcome.skipped)
    }

    /// The message of a call that must fail.
    #[track_caller]
    pub fn fail(&self, module: &str, args: Json) -> String {
        let outcome = self.call(module, args);
        assert!(outcome.failed, "{outcome:?}");
        outcome.fields["msg"].as_str().unwrap().into()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Makes the folders on the way too.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Puts a shell script ahead of the real program of that name. It runs in the scratch folder.
    pub fn stand_in(&mut self, program: &str, script: &str) {
        self.write("stand-in", format!("#!/bin/sh\n{script}\n"));
        // A file that this process wrote cannot be run while another test's new child still holds it open.
        let paths = [self.path("stand-in"), self.path("bin").join(program)];
        assert!(std::process::Command::new("install").arg("-D").args(paths).status().unwrap().success());
        self.environment.push(("PATH".into(), format!("{}:/usr/bin:/bin", self.path("bin").display())));
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.path(name)).unwrap().permissions().mode() & 0o7777
    }

    pub fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
}

impl Controller for Scratch {
    fn receive(&self, wanted: &[usize], each: &mut PayloadSink) -> io::Result<()> {
        wanted.iter().try_for_each(|&number| each(number, &mut self.payloads[number].as_slice()))
    }

    fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }
}
