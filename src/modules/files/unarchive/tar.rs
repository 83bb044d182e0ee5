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
    let tar = |operation: &str| -> Result<Process<'a>> {
        let tar = context.tool("gtar").or_else(|_| context.tool("tar"))?;
        let tar = tar.args([operation, "--force-local", "--show-transformed-names", "-C"]).arg(dest).directory(dest);
        let excludes = args.exclude().iter().map(|pattern| format!("--exclude={}", pattern.trim_end_matches('/')));
        let tar = tar.args(args.extra_opts()).args(excludes);
        let keep_newer = (args.keep_newer && operation == "--extract").then_some("--keep-newer-files");
        Ok(tar.args(keep_newer).arg("-f").arg(archive).arg("--").args(args.include()))
    };
    let listing = tar("--list")?.succeed();
    let listing = listing.map_err(|failure| Failure::new(format!("Unable to list files in the archive: {failure}")))?;
    let member = |line: &str| PathBuf::from(OsString::from_vec(unescape_bytes(line.trim_start_matches('/'))));
    let members: Vec<_> = listing.stdout.lines().map(member).collect();
    if members.is_empty() {
        return Err(Failure::new("tar found no files in archive. Empty archive files are not supported."));
    }
    let compared = tar("--diff")?.run()?;
    let lines = compared.stdout.lines().chain(compared.stderr.lines());
    let differences = lines.filter(|line| matters(args, line)).map(String::from).collect();
    let handler = if is_gzip { "TgzArchive" } else { "TarArchive" };
    Ok(Plan { handler, members, differences, extraction: tar("--extract")? })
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
