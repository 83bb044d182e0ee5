//! Tests of files on the controller.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Family;
use crate::data::vault::is_encrypted;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fault};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("exists", |val, args| on(val, args, Path::exists)),
        ("link_exists", |val, args| on(val, args, |path| path.symlink_metadata().is_ok())),
        ("directory", |val, args| on(val, args, Path::is_dir)),
        ("is_dir", |val, args| on(val, args, Path::is_dir)),
        ("file", |val, args| on(val, args, Path::is_file)),
        ("is_file", |val, args| on(val, args, Path::is_file)),
        ("link", |val, args| on(val, args, Path::is_symlink)),
        ("is_link", |val, args| on(val, args, Path::is_symlink)),
        ("abs", |val, args| on(val, args, Path::is_absolute)),
        ("is_abs", |val, args| on(val, args, Path::is_absolute)),
        ("mount", |val, args| on(val, args, is_mount)),
        ("is_mount", |val, args| on(val, args, is_mount)),
        ("same_file", same_file),
        ("is_same_file", same_file),
        ("vaulted_file", vaulted),
    ],
};

fn on(val: &Val, args: Args, test: fn(&Path) -> bool) -> Outcome<bool> {
    super::plain(args, test(Path::new(val.expect_str()?)))
}

fn identity(path: impl AsRef<Path>) -> Outcome<(u64, u64)> {
    let path = path.as_ref();
    let metadata = path.metadata().map_err(|error| fault!("'{}': {error}", path.display()))?;
    Ok((metadata.dev(), metadata.ino()))
}

fn is_mount(path: &Path) -> bool {
    let pair = identity(path).ok().zip(identity(path.join("..")).ok());
    !path.is_symlink() && pair.is_some_and(|(own, parent)| own.0 != parent.0 || own == parent)
}

fn same_file(val: &Val, args: Args) -> Outcome<bool> {
    Ok(identity(val.expect_str()?)? == identity(args.only("other")?.expect_str()?)?)
}

fn vaulted(val: &Val, args: Args) -> Outcome<bool> {
    let (path, mut start) = (val.expect_str()?, Vec::new());
    let read = std::fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.map_err(|error| fault!("Cannot test if the file '{path}' is a vault: {error}"))?;
    super::plain(args, is_encrypted(&start))
}
