//! Zip archives, whose index has a checksum for each member.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{Args, Plan, wildcards};
use crate::modules::framework::{Context, Failure, Process, Result};
use crate::modules::host::clock;

struct Member {
    name: PathBuf,
    is_folder: bool,
    is_link: bool,
    size: u64,
    crc: u32,
    /// Only from a system that has modes.
    mode: Option<u32>,
    modified: Option<i64>,
}

pub(super) fn plan<'a>(context: &Context<'a>, args: &Args, archive: &Path, dest: &Path) -> Result<Plan<'a>> {
    let mut members = index(context, archive)?;
    let (included, excluded) = (wildcards(args.include()), wildcards(args.exclude()));
    members.retain(|member| (args.include().is_empty() || included(&member.name)) && !excluded(&member.name));
    let mut differences = Vec::new();
    let mut left_out: Vec<_> = args.exclude().into();
    for member in &members {
        let path = dest.join(&member.name).components().collect::<PathBuf>();
        let found = path.symlink_metadata().ok();
        let is_newer = |found: &Metadata| found.is_file() && member.modified.is_some_and(|time| found.mtime() > time);
        if args.keep_newer && found.as_ref().is_some_and(is_newer) {
            left_out.push(glob::Pattern::escape(&member.name.to_string_lossy()));
        } else if let Some(difference) =
            found.map_or(Some("is missing"), |found| member.difference(args, &path, &found))
        {
            differences.push(format!("{}: {difference}", member.name.display()));
        }
    }
    let unzip = unzip(context)?.arg("-o").args(args.extra_opts());
    let unzip = unzip.arg(archive).args(args.include()).args((!left_out.is_empty()).then_some("-x")).args(left_out);
    let members = members.into_iter().map(|member| member.name).collect();
    Ok(Plan { handler: "ZipArchive", members, differences, extraction: unzip.arg("-d").arg(dest) })
}

/// In the C locale unzip would spell out the characters of a name that are not ASCII.
fn unzip<'a>(context: &Context<'a>) -> Result<Process<'a>> {
    let unzip =
        context.tool("unzip").map_err(|_| Failure::new("Unable to find required 'unzip' binary in the path."))?;
    Ok(unzip.env("LC_ALL", "C.UTF-8"))
}

/// One listing has the modes and times, and the other the checksums.
fn index(context: &Context, archive: &Path) -> Result<Vec<Member>> {
    let details = unzip(context)?.args(["-Z", "-T", "-s", "--h-t"]).arg(archive).succeed()?.stdout;
    let checksums = unzip(context)?.arg("-vqq").arg(archive).succeed()?.stdout;
    let zone = clock::zone(&context.environment);
    let member = |(details, checksum)| {
        Member::parse(details, checksum, &zone)
            .ok_or_else(|| Failure::new(format!("unzip listed something unexpected: {details}")))
    };
    details.lines().zip(checksums.lines()).map(member).collect()
}

impl Member {
    /// Takes `-rw-r--r--  3.0 unx  6 tx stor 20240131.235900 name`, and a line whose seventh column is the checksum.
    fn parse(details: &str, checksum: &str, zone: &TimeZone) -> Option<Member> {
        let [permissions, _, system, size, _, _, time] = details.split_whitespace().take(7).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let name = details.split_once(time)?.1.strip_prefix(' ')?;
        let mode = permissions.chars().skip(1).fold(0, |bits, letter| bits << 1 | u32::from("rwxst".contains(letter)));
        let local = DateTime::strptime("%Y%m%d.%H%M%S", time).ok();
        Some(Member {
            name: name.into(),
            is_folder: name.ends_with('/'),
            is_link: permissions.starts_with('l'),
            size: size.parse().ok()?,
            crc: u32::from_str_radix(checksum.split_whitespace().nth(6)?, 16).ok()?,
            mode: (system == "unx" && mode != 0).then_some(mode),
            modified: local.and_then(|local| zone.to_timestamp(local).ok()).map(|it| it.as_second()),
        })
    }

    fn difference(&self, args: &Args, path: &Path, found: &Metadata) -> Option<&'static str> {
        if (self.is_folder && !path.is_dir())
            || (!self.is_folder && (found.is_dir() || self.is_link != found.is_symlink()))
        {
            return Some("File type differs");
        }
        if !self.is_folder && (found.len() != self.size || crc(path, found, args.io_buffer_size).ok() != Some(self.crc))
        {
            return Some("Contents differ");
        }
        // unzip leaves a folder that exists as it is.
        let mode = self.mode.filter(|_| found.is_file() && args.attributes.mode.is_none());
        mode.is_some_and(|mode| (mode ^ found.mode()) & 0o777 != 0).then_some("Mode differs")
    }
}

/// A link's content is its target.
fn crc(path: &Path, found: &Metadata, buffer_size: i64) -> io::Result<u32> {
    if found.is_symlink() {
        return Ok(crc32fast::hash(path.read_link()?.as_os_str().as_encoded_bytes()));
    }
    let mut file = BufReader::with_capacity(buffer_size.clamp(512, 16 << 20) as usize, File::open(path)?);
    let mut hasher = crc32fast::Hasher::new();
    while !file.fill_buf()?.is_empty() {
        hasher.update(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(hasher.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_member_from_both_listings() {
        let details = "-rwxr-x---  3.0 unx        6 tx stor 20240131.235900 top/a  b";
        let checksum = "       6  Stored        6   0% 2024-01-31 23:59 363a3020  top/a  b";
        let member = Member::parse(details, checksum, &TimeZone::UTC).unwrap();
        assert_eq!((member.name.to_str(), member.mode), (Some("top/a  b"), Some(0o750)));
        assert_eq!((member.size, member.crc), (6, crc32fast::hash(b"hello\n")));
    }
}
