//! Modules that change part of a text file.

pub mod blockinfile;
pub mod ini_file;
pub mod lineinfile;
pub mod replace;

use crate::modules::framework::{Failure, HostPath, choices, parameters};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::draft::Safeguards;

choices! {
    enum State { Absent = "absent", Present = "present" }
}

parameters! {
    struct Target {
        /// The file to edit. A link is written through.
        path | "dest" | "destfile" | "name": HostPath,
        /// The file's encoding.
        encoding: String = "utf-8",
    }
    + safeguards: Safeguards
    + attributes: Attributes
}

/// `noun` is what the module's message calls the path.
fn missing(noun: &str, path: &HostPath) -> Failure {
    Failure::new(format!("{noun} {path} does not exist !")).with("rc", 257)
}

/// Checks each edit's result, and whether doing it again changes nothing.
#[cfg(test)]
fn check_edits(module: &str, cases: &[(&str, serde_json::Value, &str)]) {
    for (before, args, after) in cases {
        let (mut scratch, mut args) = (crate::modules::testing::Scratch::default(), args.clone());
        scratch.write("file", before);
        args["path"] = "file".into();
        if before == after {
            assert!(!scratch.succeed(module, args.clone()).changed, "{args}");
        } else {
            scratch.converge(module, args.clone());
        }
        assert_eq!(scratch.read("file"), *after, "{args}");
    }
}
