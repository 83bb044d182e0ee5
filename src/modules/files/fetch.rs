//! The host's half of `fetch`.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;

use super::slurp::unreadable;
use crate::modules::framework::{Context, Declaration, Effects, Explain, Failure, Module, Result, parameters};
use crate::modules::host::digest::Algorithm;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "fetch.send",
        Effects::Unknown,
        "Sends a file, unless the controller has it.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The file to send. Nothing in it is expanded.
        src: String,
        /// The SHA-1 of the controller's copy.
        checksum: Option<String>,
    }
}

/// `changed` says whether the file was sent.
fn run(context: &Context) -> Result<Outcome> {
    let Args { src, checksum } = context.arguments()?;
    let src = context.environment.path(src);
    let refusal = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => Failure::new("the remote file does not exist, not transferring, ignored"),
        ErrorKind::IsADirectory => Failure::new("remote file is a directory, fetch cannot work on directories"),
        _ => unreadable(&src, &error),
    };
    let mut file = File::open(&src).map_err(refusal)?;
    // A folder opens, but even an empty read of it fails.
    let metadata = file.read(&mut []).and_then(|_| file.metadata()).map_err(refusal)?;
    if checksum.is_some() && Algorithm::Sha1.of_file(&src).ok() == checksum {
        return Ok(Outcome::new(false));
    }
    let mut content = Algorithm::Sha1.hashing(file);
    context.controller.send(&mut content).could_not("send", &src)?;
    Ok(Outcome::new(true).with("checksum", content.finish().0).with("mode", metadata.mode()))
}
