//! `unarchive`. The host's own `tar` and `unzip` do the work, since `extra_opts` are theirs.

mod tar;
mod zip;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::modules::framework::{
    Context, Declaration, Effects, Failure, HostPath, Module, Process, Result, at_most_one, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::upload::Upload;
use crate::modules::host::{paths, wildcard::Wildcard};
use crate::wire::{Diff, Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "unarchive",
        Effects::Unknown,
        "Unpacks a tar or zip archive on the host, which needs GNU `tar` or `unzip`.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The folder to unpack into, which must exist.
        dest: HostPath,
        /// A path. If it exists, nothing is done.
        creates: Option<HostPath>,
        /// Whether to return the archive's members as `files`.
        list_files: bool = "false",
        /// Whether a file that is newer than the archive's is left alone.
        keep_newer: bool = "false",
        /// Wildcards for the members to leave out.
        exclude: Option<Vec<String>>,
        /// The only members to unpack.
        include: Option<Vec<String>>,
        /// More arguments for `tar` or `unzip`.
        extra_opts: Option<Vec<String>>,
        /// How many bytes are read at a time when comparing a file with a zip archive.
        io_buffer_size: i64 = "65536",
        /// Whether the server's certificate is checked when `src` is a URL.
        validate_certs: bool = "true",
    }
    + origin: Origin
    + attributes: Attributes
}

parameters! {
    pub struct Origin {
        /// The archive, looked for in `files/` too. With `remote_src`, a path on the host or a URL.
        src: String,
        /// Whether `src` is on the host.
        remote_src: Option<bool>,
        /// The opposite of `remote_src`, from before there was one.
        copy: Option<bool>,
        /// Whether an archive in a vault is decrypted.
        decrypt: bool = "true",
    }
}

impl Origin {
    pub fn is_remote(&self) -> Result<bool> {
        at_most_one(&[("copy", self.copy.is_some()), ("remote_src", self.remote_src.is_some())])?;
        Ok(self.remote_src.or(self.copy.map(|copy| !copy)).unwrap_or(false))
    }
}

/// What a look at an archive and its destination found.
struct Plan<'a> {
    /// Ansible's name for the kind of archive.
    handler: &'static str,
    members: Vec<PathBuf>,
    /// A line for each way in which the destination differs.
    differences: Vec<String>,
    extraction: Process<'a>,
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    at_most_one(&[("include", !args.include().is_empty()), ("exclude", !args.exclude().is_empty())])?;
    if let Some(creates) = args.creates.as_ref().filter(|path| path.exists()) {
        return Ok(Outcome::skipped(format!("skipped, since {creates} exists")));
    }
    if !args.dest.is_dir() {
        return Err(Failure::new(format!("dest '{}' must be an existing dir", args.dest)));
    }
    let upload = args.obtain(context)?;
    let environment = &context.environment;
    let src = upload.as_ref().map_or_else(|| environment.path(environment.expand(&args.origin.src)), Upload::path);
    let (archive, dest) = (paths::real(&src), paths::real(&args.dest));
    if !args.dest.as_str().starts_with('/') {
        let (given, full) = (&args.dest, dest.display());
        context.warn(format!("Relative destination path '{given}' was resolved to absolute path '{full}'."));
    }
    let plan = match &first_bytes(&src)?[..] {
        b"PK\x03\x04" => zip::plan(context, &args, &archive, &dest),
        _ if context.check => {
            return Ok(Outcome::skipped("remote module (unarchive) does not support check mode when using gtar"));
        }
        start => tar::plan(context, &args, &archive, &dest, start.starts_with(b"\x1f\x8b")),
    };
    let advice = "Make sure the required command to extract the file is installed.";
    let plan =
        plan.map_err(|failure| Failure::new(format!("Failed to find handler for \"{src}\". {advice}\n{failure}")))?;
    Ok(args.carry_out(context, plan, &src)?.describing(context, &args.dest))
}

fn first_bytes(src: &HostPath) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    match File::open(src).and_then(|file| file.take(4).read_to_end(&mut start)) {
        Ok(0) => Err(Failure::new(format!("Invalid archive '{src}', the file is 0 bytes"))),
        Ok(_) => Ok(start),
        Err(_) if src.exists() => Err(Failure::new(format!("Source '{src}' not readable"))),
        Err(_) => Err(Failure::new(format!("Source '{src}' does not exist"))),
    }
}

impl Args {
    fn include(&self) -> &[String] {
        self.include.as_deref().unwrap_or_default()
    }

    fn exclude(&self) -> &[String] {
        self.exclude.as_deref().unwrap_or_default()
    }

    fn extra_opts(&self) -> &[String] {
        self.extra_opts.as_deref().unwrap_or_default()
    }

    /// Brings the archive to the host, unless it is there.
    fn obtain(&self, context: &Context) -> Result<Option<Upload>> {
        if !self.origin.is_remote()? {
            return Upload::receive(context, "source").map(Some);
        }
        if !self.origin.src.contains("://") {
            return Ok(None);
        }
        let download = Upload::prepare("source")?;
        let request = Fields::from_iter([
            ("url".into(), self.origin.src.as_str().into()),
            ("dest".into(), (&download.path()).into()),
            ("validate_certs".into(), self.validate_certs.into()),
        ]);
        context.enlist("get_url", request).map(|_| Some(download))
    }

    fn carry_out(&self, context: &Context, plan: Plan, src: &HostPath) -> Result<Outcome> {
        let outcome = Outcome::new(!plan.differences.is_empty()).with("handler", plan.handler);
        let mut outcome = outcome.with("dest", &self.dest).with("src", src);
        if outcome.changed && context.diff {
            outcome.diffs.push(Diff::Note(plan.differences.join("\n")));
        }
        if outcome.changed && !context.check {
            let line = plan.extraction.line();
            let output = plan.extraction.run()?;
            let results =
                serde_json::json!({"cmd": line, "rc": output.code, "out": output.stdout, "err": output.stderr});
            outcome.set("extract_results", results);
            if output.code != 0 {
                return Err(
                    Outcome { changed: false, ..outcome }.fail(format!("failed to unpack {src} to {}", self.dest))
                );
            }
        }
        outcome.changed |= self.adjust(context, &plan.members)?;
        if self.list_files {
            outcome.set("files", plan.members.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>());
        }
        Ok(outcome)
    }

    /// Gives the attributes to the members and to their topmost folders, which an archive need not list.
    fn adjust(&self, context: &Context, members: &[PathBuf]) -> Result<bool> {
        // Only a folder's name ends in a slash. What lies below another member is behind a link of the archive's own.
        let is_folder = |name: &PathBuf| name.as_os_str().as_encoded_bytes().ends_with(b"/");
        let leaves: BTreeSet<_> =
            members.iter().filter(|it| !is_folder(it)).map(|it| Path::new("/").join(it)).collect();
        let stays_inside = |name: &&PathBuf| {
            name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
                && !Path::new("/").join(name).ancestors().skip(1).any(|above| leaves.contains(above))
        };
        let with_top = members
            .iter()
            .filter(stays_inside)
            .flat_map(|name| [name.components().take(1).collect(), name.components().collect()]);
        // A folder comes after its contents, in case its new mode shuts us out.
        BTreeSet::<PathBuf>::from_iter(with_top).iter().rev().try_fold(false, |changed, name| {
            let path = self.dest.child(name);
            Ok(paths::look(&path)?.is_some() && self.attributes.apply(context, &path)?.any() || changed)
        })
    }
}

fn wildcards(patterns: &[String]) -> impl Fn(&Path) -> bool {
    let wildcards: Vec<_> = patterns.iter().map(|pattern| Wildcard::new(pattern)).collect();
    move |name| wildcards.iter().any(|wildcard| wildcard.matches(&name.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn a_tar_archive_is_unpacked_until_nothing_differs() {
        let mut scratch = Scratch::default();
        scratch.write("top/é", "one");
        scratch.write("top/skip", "two");
        scratch.succeed("shell", json!({"cmd": "chmod -R go-w top; tar czf a.tgz top/*; mkdir out"}));
        scratch.payloads = vec![std::fs::read(scratch.path("a.tgz")).unwrap()];
        let args = json!({"src": "a.tgz", "dest": "out", "exclude": "top/s*", "mode": "0700", "list_files": true});
        assert_eq!(scratch.succeed("unarchive", args.clone()).fields["files"], json!(["top/é"]));
        assert!(!scratch.succeed("unarchive", args.clone()).changed);
        scratch.write("out/top/é", "odd");
        assert!(scratch.succeed("unarchive", args).changed);
        assert_eq!((scratch.read("out/top/é").as_str(), scratch.mode("out/top")), ("one", 0o700));
        assert!(!scratch.path("out/top/skip").exists());
    }

    #[test]
    fn members_are_told_from_what_tar_says_about_them() {
        let scratch = Scratch::default();
        let setup = "mkdir in out; cd in; echo 1 > a; echo 2 > 'b: c'; ln a h; tar czf ../a.tgz a 'b: c' h";
        scratch.succeed("shell", json!({"cmd": format!("umask 022; {setup}; head -c 60 ../a.tgz > ../cut.tgz")}));
        let args = |src| json!({"src": src, "dest": "out", "remote_src": true, "list_files": true});
        scratch.succeed("unarchive", args("a.tgz"));
        scratch.succeed("shell", json!({"cmd": "cd out; rm a; echo longer > a; chmod 600 b*"}));
        let outcome = scratch.succeed("unarchive", args("a.tgz"));
        assert_eq!((outcome.changed, &outcome.fields["files"]), (true, &json!(["a", "b: c", "h"])));
        assert!(scratch.fail("unarchive", args("cut.tgz")).contains("Unable to list files in the archive"));
    }
}
