//! `stat`.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use rustix::fs::Access;
use serde_json::{Value as Json, json};

use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::digest::Algorithm;
use crate::modules::host::inode_flags::Inode;
use crate::modules::host::{paths, selinux};
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("stat", Effects::None, "Returns what is known about a path, as `stat`."),
    run,
};

parameters! {
    struct Args {
        /// The path to look at.
        path | "dest" | "name": HostPath,
        /// Whether to describe a link's target instead of the link.
        follow: bool = "false",
        /// Whether to return a file's `checksum`.
        get_checksum: bool = "true",
        /// The kind of checksum.
        checksum_algorithm | "checksum" | "checksum_algo": Algorithm = "sha1",
        /// Whether to return `mimetype` and `charset`, which are `unknown` on a host without the `file` program.
        get_mime | "mime" | "mime_type" | "mime-type": bool = "true",
        /// Whether to return the flags that `lsattr` shows.
        get_attributes | "attr" | "attributes": bool = "true",
        /// Whether to return `selinux_context`.
        get_selinux_context: bool = "false",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let path = &args.path;
    let metadata = match if args.follow { path.metadata() } else { path.symlink_metadata() } {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Outcome::new(false).with("stat", json!({"exists": false})));
        }
        Err(error) => return Err(Failure::new(error.to_string().split(" (os error").next().unwrap_or_default())),
    };
    let mut stat = Fields::from_iter([("exists".into(), true.into())]);
    stat.extend(properties(path, &metadata));
    let mut set = |name: &str, value: Json| stat.insert(name.into(), value);
    set("block_size", metadata.blksize().into());
    set("device_type", metadata.rdev().into());
    let may = |access| rustix::fs::access(&**path, access).is_ok();
    for (name, access) in
        [("readable", Access::READ_OK), ("writeable", Access::WRITE_OK), ("executable", Access::EXEC_OK)]
    {
        set(name, may(access).into());
    }
    if metadata.is_symlink() {
        set("lnk_source", paths::real(path).to_string_lossy().into());
        set("lnk_target", path.read_link().could_not("read the link", path)?.to_string_lossy().into());
    }
    context.accounts.user(metadata.uid()).map(|user| set("pw_name", user.name.into()));
    context.accounts.group(metadata.gid()).map(|group| set("gr_name", group.name.into()));
    if args.get_checksum && metadata.is_file() && may(Access::READ_OK) {
        set("checksum", args.checksum_algorithm.of_file(path).could_not("read", path)?.into());
    }
    if args.get_mime {
        let (mimetype, charset) = media_type(context, path).unwrap_or(("unknown".into(), "unknown".into()));
        set("mimetype", mimetype.into());
        set("charset", charset.into());
    }
    if args.get_attributes {
        let inode = Inode::open(path).ok();
        let flags = inode.as_ref().and_then(|inode| inode.flags().ok());
        set("version", inode.and_then(|inode| inode.version()).map(|version| version.to_string()).into());
        set("attributes", flags.map(|flags| flags.names()).unwrap_or_default().into());
        set("attr_flags", flags.map(|flags| flags.letters()).unwrap_or_default().into());
    }
    if args.get_selinux_context {
        set("selinux_context", selinux::label(path).map_or(json!([null, null, null]), |it| selinux::parts(&it).into()));
    }
    Ok(Outcome::new(false).with("stat", stat))
}

/// What `stat` and `find` both return about a path.
pub(super) fn properties(path: &HostPath, metadata: &Metadata) -> Fields {
    const BITS: [(&str, u32); 11] = [
        ("wusr", 0o200),
        ("rusr", 0o400),
        ("xusr", 0o100),
        ("wgrp", 0o20),
        ("rgrp", 0o40),
        ("xgrp", 0o10),
        ("woth", 0o2),
        ("roth", 0o4),
        ("xoth", 0o1),
        ("isuid", 0o4000),
        ("isgid", 0o2000),
    ];
    let kind = metadata.file_type();
    let values: [(&str, Json); 20] = [
        ("path", path.into()),
        ("mode", format!("{:04o}", metadata.mode() & 0o7777).into()),
        ("isdir", kind.is_dir().into()),
        ("ischr", kind.is_char_device().into()),
        ("isblk", kind.is_block_device().into()),
        ("isreg", kind.is_file().into()),
        ("isfifo", kind.is_fifo().into()),
        ("islnk", kind.is_symlink().into()),
        ("issock", kind.is_socket().into()),
        ("uid", metadata.uid().into()),
        ("gid", metadata.gid().into()),
        ("size", metadata.len().into()),
        ("blocks", metadata.blocks().into()),
        ("disk_usage_bytes", (metadata.blocks() * 512).into()),
        ("inode", metadata.ino().into()),
        ("dev", metadata.dev().into()),
        ("nlink", metadata.nlink().into()),
        ("atime", paths::seconds(metadata.atime(), metadata.atime_nsec()).into()),
        ("mtime", paths::seconds(metadata.mtime(), metadata.mtime_nsec()).into()),
        ("ctime", paths::seconds(metadata.ctime(), metadata.ctime_nsec()).into()),
    ];
    let bits = BITS.map(|(name, bit)| (name, (metadata.mode() & bit != 0).into()));
    values.into_iter().chain(bits).map(|(name, value)| (name.into(), value)).collect()
}

/// What `file` says. It is started only when the answer depends on the content.
fn media_type(context: &Context, path: &HostPath) -> Option<(String, String)> {
    let file = context.tool("file").ok()?;
    let answer = match path.symlink_metadata().ok()? {
        metadata if metadata.is_dir() => "inode/directory; charset=binary".into(),
        metadata if metadata.is_file() && metadata.len() == 0 => "inode/x-empty; charset=binary".into(),
        _ => file.args(["--brief", "--mime", "--"]).arg(&**path).succeed().ok()?.stdout,
    };
    answer.trim().split_once("; charset=").map(|(mimetype, charset)| (mimetype.into(), charset.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn describes_files_and_links() {
        let scratch = Scratch::default();
        scratch.write("file", "hello\n");
        scratch.set_mode("file", 0o4640);
        std::os::unix::fs::symlink("file", scratch.path("link")).unwrap();
        let cases = [
            (json!({"path": "missing"}), json!({"exists": false, "path": null})),
            (json!({"path": "file"}), json!({"mode": "4640", "isuid": true, "rgrp": true, "woth": false, "size": 6})),
            (json!({"path": "link"}), json!({"islnk": true, "lnk_target": "file", "checksum": null})),
            (json!({"path": "link", "follow": true}), json!({"checksum": "f572d396fae9206628714fb2ce00f72e94f2258f"})),
            (json!({"name": "file", "checksum": "md5"}), json!({"checksum": "b1946ac92492d2347c6235b4d2611184"})),
        ];
        for (args, expected) in cases {
            let outcome = scratch.succeed("stat", args);
            for (name, value) in expected.as_object().unwrap() {
                assert_eq!(&outcome.fields["stat"][name], value, "{name}");
            }
        }
        assert_eq!(scratch.fail("stat", json!({"path": "file/below"})), "Not a directory");
    }
}
