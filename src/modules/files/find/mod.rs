//! `find`.

mod criteria;

use std::fs::{DirEntry, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use criteria::{Criteria, CriteriaArgs};
use serde_json::Value as Json;

use super::stat;
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, os_error, parameters,
};
use crate::modules::host::digest::Algorithm;
use crate::modules::host::paths;
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "find",
        Effects::None,
        "Lists the files that meet every given test, as `files`.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The folders to look in.
        paths | "name" | "path": Vec<HostPath>,
        /// Whether to look in the folders inside them too.
        recurse: bool = "false",
        /// How many levels deep to look.
        depth: Option<i64>,
        /// Whether to look inside links to folders.
        follow: bool = "false",
        /// The most matches to return.
        limit: Option<i64>,
        /// Whether to return each file's `checksum`.
        get_checksum: bool = "false",
        /// The kind of checksum.
        checksum_algorithm | "checksum" | "checksum_algo": Algorithm = "sha1",
    }
    + criteria: CriteriaArgs
}

struct Search<'a> {
    context: &'a Context<'a>,
    args: &'a Args,
    criteria: Criteria<'a>,
    files: Vec<Json>,
    examined: usize,
    skipped: Fields,
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    if let Some(limit) = args.limit.filter(|&limit| limit <= 0) {
        return Err(Failure::new(format!("limit cannot be {limit} (use None for unlimited)")));
    }
    let criteria = args.criteria.compile()?;
    let mut search = Search { context, args: &args, criteria, files: Vec::new(), examined: 0, skipped: Fields::new() };
    let mut message = "All paths examined";
    for top in &args.paths {
        if let Err(failure) = search.walk(top) {
            context.warn(format!("Skipped '{top}' path due to this access issue: {failure}"));
            search.skipped.insert(top.to_string(), failure.to_string().into());
            message = "Not all paths examined, check warnings for details";
        } else if search.is_full() && search.skipped.is_empty() {
            message = "Limit of matches reached";
        }
    }
    let outcome = Outcome::new(false).with("msg", message).with("matched", search.files.len());
    Ok(outcome.with("files", search.files).with("examined", search.examined).with("skipped_paths", search.skipped))
}

impl Search<'_> {
    fn is_full(&self) -> bool {
        self.args.limit.is_some_and(|limit| self.files.len() as i64 >= limit)
    }

    /// In each folder, files come before folders, and both before what the folders hold.
    fn walk(&mut self, top: &HostPath) -> Result<()> {
        if !top.is_dir() {
            return Err(Failure::new(format!("'{top}' is not a directory")));
        }
        let deepest = self.args.depth.filter(|&depth| depth != 0).unwrap_or(i64::MAX);
        let mut pending =
            vec![(self.context.environment.path(paths::normal(Path::new(top.as_str())).to_string_lossy()), 1)];
        let mut ancestors = Vec::new();
        while let Some((folder, depth)) = pending.pop().filter(|_| !self.is_full()) {
            ancestors.truncate(depth as usize - 1);
            let identity = folder.metadata().ok().as_ref().map(paths::identity);
            if ancestors.contains(&identity) {
                continue;
            }
            ancestors.push(identity);
            let (files, folders) = self.list(&folder);
            // The level below the deepest counts as examined, as it does in Ansible.
            if depth > deepest {
                continue;
            }
            for path in files.iter().chain(&folders) {
                self.consider(path)?;
            }
            let inner =
                folders.into_iter().rev().filter(|path| self.args.recurse && (self.args.follow || !path.is_symlink()));
            pending.extend(inner.map(|path| (path, depth + 1)));
        }
        Ok(())
    }

    /// The folder's other entries, and then its folders and links to folders, each by name.
    fn list(&mut self, folder: &HostPath) -> (Vec<HostPath>, Vec<HostPath>) {
        let entries = folder.read_dir().and_then(|entries| entries.collect::<io::Result<Vec<_>>>());
        let mut entries = entries.inspect_err(|error| self.skip(folder, error)).unwrap_or_default();
        entries.sort_by_cached_key(DirEntry::file_name);
        self.examined += entries.len();
        let (folders, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
        });
        let paths = |entries: Vec<DirEntry>| entries.iter().map(|entry| folder.child(entry.file_name())).collect();
        (paths(files), paths(folders))
    }

    fn consider(&mut self, path: &HostPath) -> Result<()> {
        if self.is_full() || !self.criteria.admits_name(path.name())? {
            return Ok(());
        }
        match path.symlink_metadata() {
            Ok(metadata) if self.criteria.admits(path, &metadata)? => {
                self.files.push(self.describe(path, &metadata)?.into())
            }
            Ok(_) => {}
            Err(error) => self.skip(path, &error),
        }
        Ok(())
    }

    fn describe(&self, path: &HostPath, metadata: &Metadata) -> Result<Fields> {
        let accounts = &self.context.accounts;
        let mut facts = stat::properties(path, metadata);
        facts["path"] = path.as_str().trim_start_matches("./").into();
        facts.insert("pw_name".into(), accounts.user(metadata.uid()).map(|it| it.name).unwrap_or_default().into());
        facts.insert("gr_name".into(), accounts.group(metadata.gid()).map(|it| it.name).unwrap_or_default().into());
        if self.args.get_checksum && metadata.is_file() {
            facts.insert("checksum".into(), self.args.checksum_algorithm.of_file(path).could_not("read", path)?.into());
        }
        Ok(facts)
    }

    fn skip(&mut self, path: &HostPath, error: &io::Error) {
        self.skipped.insert(path.to_string(), format!("{}: '{path}'", os_error(error)).into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn finds_what_meets_every_test() {
        let scratch = Scratch::default();
        for (name, text) in [("d/a.log", "one\ntwo\n"), ("d/b.txt", ""), ("d/.hidden", ""), ("d/sub/c.log", "three")] {
            scratch.write(name, text);
        }
        scratch.set_mode("d/b.txt", 0o700);
        std::os::unix::fs::symlink("..", scratch.path("d/sub/up")).unwrap();
        let cases = [
            (json!({}), "d/a.log d/b.txt"),
            (json!({"recurse": true, "follow": true, "patterns": "*.log"}), "d/a.log d/sub/c.log"),
            (
                json!({"recurse": true, "depth": 1, "hidden": true, "file_type": "any"}),
                "d/.hidden d/a.log d/b.txt d/sub",
            ),
            (json!({"recurse": true, "file_type": "link"}), "d/sub/up"),
            (json!({"use_regex": true, "patterns": ["[ab]"], "excludes": ["a"]}), "d/b.txt"),
            (json!({"contains": "tw"}), "d/a.log"),
            (json!({"contains": "wo"}), ""),
            (json!({"contains": "e\nt", "read_whole_file": true}), "d/a.log"),
            (json!({"size": "-1"}), "d/b.txt"),
            (json!({"age": "1d"}), ""),
            (json!({"mode": "u+x", "exact_mode": false}), "d/b.txt"),
            (json!({"limit": 1}), "d/a.log"),
        ];
        for (mut args, expected) in cases {
            args["paths"] = "d/".into();
            let outcome = scratch.succeed("find", args.clone());
            let found: Vec<_> =
                outcome.fields["files"].as_array().unwrap().iter().flat_map(|it| it["path"].as_str()).collect();
            assert_eq!(found.join(" "), expected, "{args}");
        }
    }
}
