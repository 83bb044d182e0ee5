//! `fission_package`.

use super::fission::{Subject, required, result_of_one};
use super::{Access, Ran, conclude, failed, seconds};
use crate::actions::files::sources::{blocking, locate};
use crate::actions::{Action, Conduct, Invocation};
use crate::clients::kubernetes::Deadline;
use crate::clients::kubernetes::fission::{Archive, Fission, Package};
use crate::data::{Diagnostic, Value};
use crate::modules::framework::{Declaration, Effects, at_least_one, at_most_one, parameters};

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "fission_package",
        Effects::Converges,
        "Stores or builds a Fission package, and gives its functions new pods when the code changes. \
         Returns `uid`, `build_status`, `build_log` and `restamped`.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(run(invocation)),
};

parameters! {
    struct Args {
        /// The environment that runs or builds the code.
        environment: Option<String>,
        /// A folder on the controller, looked for in `files/` too. All that it holds is zipped.
        source_dir: Option<String>,
        /// A zip or a single file on the controller, which is stored as it is.
        code_path: Option<String>,
        /// Where Fission fetches the archive, for one above 256 KiB.
        url: Option<String>,
        /// The SHA-256 of what `url` serves, which Fission verifies.
        checksum: Option<String>,
        /// Any text. When it changes, the code counts as changed, as it may have behind `url`.
        code_hash: Option<String>,
        /// Whether the environment's builder builds the code. The default is to build only with `build_command`.
        build: Option<bool>,
        /// The command that builds the code, instead of the environment's.
        build_command: Option<String>,
        /// Whether to wait for the build.
        wait: bool = "true",
        /// How many seconds to wait for builds.
        wait_timeout: f64 = "600",
    }
    + subject: Subject
    + access: Access
}

async fn run(invocation: &Invocation<'_>) -> Ran {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    if let Some(removed) = args.subject.removal(invocation, &args.access, "Package").await? {
        return Ok(removed);
    }
    let (package, timeout) = (args.package(invocation).await?, seconds("wait_timeout", args.wait_timeout)?);
    let cluster = args.access.open_in_turn(invocation).await?;
    let fission = Fission(&cluster);
    let slot = fission.slot("Package", &args.subject.name).await?;
    let shipped = fission.ship(slot, &package, Deadline::after(timeout)).await?;
    let mut result = result_of_one(invocation, &cluster, shipped.change);
    result.fields.set("build_status", shipped.build_status);
    result.fields.set("build_log", shipped.build_log);
    result.fields.set("restamped", shipped.restamped.into_iter().collect::<Value>());
    Ok(shipped.failure.into_iter().map(|error| error.to_string()).fold(result, failed))
}

impl Args {
    async fn package(&self, invocation: &Invocation<'_>) -> Ran<Package> {
        let build_command = given(&self.build_command).map(String::from);
        if self.build == Some(false) && build_command.is_some() {
            return Err(Diagnostic::new("build_command would never run with build: false").into());
        }
        Ok(Package {
            environment: required("environment", self.environment.clone())?,
            archive: self.archive(invocation).await?,
            is_built: self.build.unwrap_or(build_command.is_some()),
            build_command,
            code_hash: given(&self.code_hash).map(String::from),
            wait: self.wait,
        })
    }

    async fn archive(&self, invocation: &Invocation<'_>) -> Ran<Archive> {
        let [folder, file, url, checksum] = [&self.source_dir, &self.code_path, &self.url, &self.checksum].map(given);
        let sources = [("source_dir", folder.is_some()), ("code_path", file.is_some()), ("url", url.is_some())];
        at_most_one(&sources).and(at_least_one(&sources)).map_err(Diagnostic::from)?;
        let sha256 = checksum.map(|sum| sum.trim_start_matches("sha256:").to_lowercase());
        if sha256.as_ref().is_some_and(|sum| url.is_none() || !hex::decode(sum).is_ok_and(|bytes| bytes.len() == 32)) {
            return Err(Diagnostic::new("checksum is the SHA-256, in 64 hexadecimal digits, of what url serves").into());
        }
        if let Some(url) = url {
            return Ok(Archive::Url { url: url.into(), sha256 });
        }
        let path = locate(invocation, "files", folder.or(file).unwrap_or_default())?;
        let read = if folder.is_some() { Archive::of_folder } else { Archive::of_file };
        Ok(blocking(move || Ok(read(&path))).await??)
    }
}

/// An empty text counts as none, as it does in the Terraform resource that has these parameters.
fn given(parameter: &Option<String>) -> Option<&str> {
    parameter.as_deref().filter(|text| !text.is_empty())
}
