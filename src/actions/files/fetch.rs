//! `fetch`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::sources::blocking;
use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::data::{Diagnostic, Map, Result, Value, json};
use crate::modules::files::fetch;
use crate::modules::framework::{Declaration, Effects, Environment, Explain, parameters};
use crate::modules::host::digest::Algorithm;
use crate::modules::host::leftovers::Temporary;
use crate::modules::host::paths;
use crate::transport::Payload;
use crate::wire::Outcome;

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>("fetch", Effects::Unknown, "Copies a file from the host to the controller."),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| Box::pin(run(invocation)),
};

parameters! {
    struct Args {
        /// The file on the host.
        src: String,
        /// The folder that takes the file, under the host's name and the file's whole path.
        dest: String,
        /// Whether `dest` is the file itself, or with a trailing slash the folder that holds it directly.
        flat: bool = "false",
        /// Whether a file that cannot be read fails the task.
        fail_on_missing: bool = "true",
        /// Whether what arrives must have the checksum of what was sent.
        validate_checksum: bool = "true",
    }
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    if invocation.check {
        return Ok(Outcome::skipped("check mode not (yet) supported for this module").into());
    }
    let mut args: Args = invocation.arguments(ACTION.declaration)?;
    if args.src.starts_with('~') {
        args.src = expand_home(invocation, &args.src).await?;
    }
    let dest = args.destination(invocation)?;
    let held = sums(&dest).await?;
    let download = stage(&dest)?;
    let file = download.reopen().could_not("write", dest.display()).map_err(Diagnostic::from)?.into();
    let request = Map::new().with("src", &*args.src).with("checksum", held.as_ref().map(|(sha1, _)| &**sha1));
    let payloads = vec![Payload::Download { file, limit: u64::MAX }];
    let mut result = invocation.host.call(fetch::MODULE.declaration.name, json::to_fields(&request), payloads).await?;
    if result.failed {
        result.failed = args.fail_on_missing;
        result.fields.set("file", args.src);
        return Ok(result);
    }
    let sent = std::mem::take(&mut result.fields);
    let (checksum, md5sum) = if result.changed { sums(download.path()).await? } else { held }.unwrap_or_default();
    result.fields = Map::new().with("md5sum", md5sum).with("file", args.src).with("dest", &*dest.to_string_lossy());
    result.fields.set("checksum", &*checksum);
    if result.changed {
        let remote_checksum = sent.get("checksum").cloned().unwrap_or_default();
        if args.validate_checksum && remote_checksum.as_str() != Some(&checksum) {
            (result.failed, result.changed) = (true, false);
            result.fields.set("msg", "checksum mismatch");
        } else {
            let mode = sent.get("mode").and_then(Value::as_int).unwrap_or(0) as u32;
            blocking(move || Ok(keep(download, &dest, mode).could_not("write", dest.display())?)).await?;
        }
        result.fields.set("remote_md5sum", Value::NULL);
        result.fields.set("remote_checksum", remote_checksum);
    }
    Ok(result)
}

/// The file's place on the controller has the whole path in it, so the host must say where the home folder is.
async fn expand_home(invocation: &Invocation<'_>, src: &str) -> Result<String, ActionError> {
    let (home, rest) = src.split_at(src.find('/').unwrap_or(src.len()));
    let request = Map::new().with("path", home).with("get_mime", false).with("get_checksum", false);
    let found = invocation.host.call("stat", json::to_fields(&request), Vec::new()).await?;
    let expanded = found.fields.get("stat").and_then(|stat| stat.get("path")?.as_str());
    Ok(format!("{}{rest}", expanded.unwrap_or(home).trim_end_matches('/')))
}

impl Args {
    /// Never outside the folder that the task names, whatever `src` holds.
    fn destination(&self, invocation: &Invocation) -> Result<PathBuf> {
        let variable = |name| invocation.scope.get(name).map(|value| value.to_string()).unwrap_or_default();
        let dest = paths::normal(&Path::new(&variable("playbook_dir")).join(Environment::default().expand(&self.dest)));
        // From the root, `..` has nowhere further to go.
        let below = |folder: PathBuf, name: &str| {
            folder.join(paths::normal(&Path::new("/").join(name)).iter().skip(1).collect::<PathBuf>())
        };
        let path = match (self.flat, self.dest.ends_with('/')) {
            (true, false) => dest,
            (true, true) => below(dest, self.src.rsplit('/').next().unwrap_or_default()),
            (false, _) => return Ok(below(below(dest, &variable("inventory_hostname")), &self.src)),
        };
        match (path.is_dir(), self.dest.ends_with('/')) {
            (true, false) => Err(Diagnostic::new(
                "dest is an existing directory, use a trailing slash if you want to fetch src into that directory",
            )),
            (true, true) => {
                Err(Diagnostic::new(format!("calculated dest '{}' is an existing directory", path.display())))
            }
            (false, _) => Ok(path),
        }
    }
}

/// The SHA-1 and MD5 of a file, if there is one.
async fn sums(path: &Path) -> Result<Option<(String, String)>> {
    let path = path.to_path_buf();
    blocking(move || Ok(Algorithm::Sha1.of_file(&path).ok().zip(Algorithm::Md5.of_file(&path).ok()))).await
}

/// In the nearest folder that exists, so that none is made for a file that never comes.
fn stage(dest: &Path) -> Result<NamedTempFile> {
    let real = paths::real(dest);
    let folder = real.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new("/"));
    // A run that was killed may have found fewer of the folders.
    folder.ancestors().for_each(|folder| Temporary::File.sweep(folder));
    Ok(NamedTempFile::with_prefix_in(Temporary::File.prefix_in(folder), folder).could_not("write", dest.display())?)
}

/// A new file is no more open than the host's was.
fn keep(download: NamedTempFile, dest: &Path, host_mode: u32) -> std::io::Result<()> {
    let dest = paths::real(dest);
    let fresh = Permissions::from_mode((host_mode | 0o600) & 0o777 & !paths::umask());
    download.as_file().set_permissions(dest.metadata().map_or(fresh, |old| old.permissions()))?;
    download.as_file().sync_all()?;
    fs::create_dir_all(dest.with_file_name(""))?;
    Ok(download.persist(&dest).map(drop)?)
}
