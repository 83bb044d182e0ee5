//! Tar archives, however compressed.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::{Args, Plan};
use crate::compat::text::unescape_bytes;
use crate::modules::framework::{Context, Failure, Process, Result};

pub(super) fn plan<'a>(
    context: &Context<'a>,
    args: &Args,
    archive: &Path,
    dest: &Path,
    is_gzip: bool,
) -> Result<Plan<'a>> {
    let tar = |operation: &[&str]| -> Result<Process<'a>> {
        let tar = context.tool("gtar").or_else(|_| context.tool("tar"))?;
        let tar =
            tar.args(operation).args(["--force-local", "--show-transformed-names", "-C"]).arg(dest).directory(dest);
        let excludes = args.exclude().iter().map(|pattern| format!("--exclude={}", pattern.trim_end_matches('/')));
        let tar = tar.args(args.extra_opts()).args(excludes);
        let keep_newer = (args.keep_newer && operation == ["--extract"]).then_some("--keep-newer-files");
        Ok(tar.args(keep_newer).arg("-f").arg(archive).arg("--").args(args.include()))
    };
    // Comparing names each member too, which spares a pass over the archive. Exit code 1 means that something differs.
    let compared = tar(&["--diff", "--verbose"])?.run()?;
    let (complaints, names): (Vec<_>, Vec<_>) = compared.stdout.lines().partition(|line| is_complaint(line));
    let mut members: Vec<_> = names.into_iter().map(member).collect();
    if members.is_empty() || !matches!(compared.code, 0 | 1) {
        let unreadable = |failure| Failure::new(format!("Unable to list files in the archive: {failure}"));
        members = tar(&["--list"])?.succeed().map_err(unreadable)?.stdout.lines().map(member).collect();
    }
    if members.is_empty() {
        return Err(Failure::new("tar found no files in archive. Empty archive files are not supported."));
    }
    let lines = complaints.into_iter().chain(compared.stderr.lines());
    let differences = lines.filter(|line| matters(args, line)).map(String::from).collect();
    let handler = if is_gzip { "TgzArchive" } else { "TarArchive" };
    Ok(Plan { handler, members, differences, extraction: tar(&["--extract"])? })
}

fn member(line: &str) -> PathBuf {
    OsString::from_vec(unescape_bytes(line.trim_start_matches('/'))).into()
}

/// Whether a line of `tar --diff --verbose` is about a member rather than just its name.
fn is_complaint(line: &str) -> bool {
    let what = line.rsplit_once(": ").map_or("", |(_, what)| what);
    what.ends_with(" differs") || what == "Contents differ" || what.starts_with("Not linked to ")
}

/// Whether unpacking again would put right what this line of `tar --diff` reports.
fn matters(args: &Args, line: &str) -> bool {
    let is_root = rustix::process::geteuid().is_root();
    match line.rsplit(": ").next().unwrap_or_default() {
        "Uid differs" => is_root && args.attributes.owner.is_none(),
        "Gid differs" => is_root && args.attributes.group.is_none(),
        "Mode differs" => args.attributes.mode.is_none(),
        // A folder that `--strip-components` removes is left with an empty name.
        "No such file or directory" => !line.contains(": : "),
        complaint => complaint.ends_with("differs") || complaint.ends_with("differ"),
    }
}
