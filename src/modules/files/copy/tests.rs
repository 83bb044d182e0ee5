//! Copying from a manifest and within the host.

use std::os::unix::fs::symlink;

use serde_json::{Value as Json, json};

use super::manifest::{FileEntry, Manifest, Shape};
use crate::modules::host::digest::Algorithm;
use crate::modules::testing::Scratch;
use crate::wire::Diff;

const RECEIVE: &str = "copy.receive";

fn offer(scratch: &mut Scratch, shape: Shape, files: &[(&str, &str)]) -> Manifest {
    scratch.payloads = files.iter().map(|(_, text)| text.as_bytes().into()).collect();
    let entry = |(name, text): &(&str, &str)| FileEntry {
        name: name.to_string(),
        size: text.len() as u64,
        checksum: Algorithm::Sha1.of_bytes(text.as_bytes()),
        mode: 0o751,
        secret: false,
    };
    Manifest { files: files.iter().map(entry).collect(), ..Manifest::new("source", shape) }
}

fn content(scratch: &mut Scratch, text: &str, mut args: Json) -> Json {
    args["manifest"] = json!(offer(scratch, Shape::Content, &[("", text)]));
    args
}

fn names(scratch: &Scratch) -> usize {
    scratch.path("").read_dir().unwrap().count()
}

#[test]
fn a_tree_converges_and_then_needs_no_content() {
    let mut scratch = Scratch::default();
    let mut manifest = offer(&mut scratch, Shape::Tree, &[("a", "one"), ("sub/b", "two")]);
    manifest.folders = vec!["empty".into(), "sub".into()];
    manifest.links = vec![("link".into(), "a".into())];
    let args = json!({"manifest": manifest, "dest": "new/deep", "mode": "preserve", "directory_mode": "0711"});
    assert_eq!(scratch.converge(RECEIVE, args.clone()).fields["dest"], "new/deep/");
    assert_eq!([scratch.read("new/deep/link"), scratch.read("new/deep/sub/b")], ["one", "two"]);
    assert_eq!(["new", "new/deep/empty", "new/deep/a"].map(|name| scratch.mode(name)), [0o711, 0o711, 0o751]);
    scratch.payloads.clear();
    assert!(!scratch.succeed(RECEIVE, args).changed);
}

#[test]
fn replacing_keeps_the_mode_and_each_backup() {
    let mut scratch = Scratch::default();
    scratch.write("file", "0");
    scratch.set_mode("file", 0o604);
    for (old, new) in [("0", "1"), ("1", "2")] {
        let args = content(&mut scratch, new, json!({"dest": "file", "backup": true, "validate": "test -s %s"}));
        let outcome = scratch.converge(RECEIVE, args);
        assert_eq!(scratch.read(outcome.fields["backup_file"].as_str().unwrap()), old);
    }
    assert_eq!((scratch.read("file").as_str(), scratch.mode("file"), names(&scratch)), ("2", 0o604, 3));
}

#[test]
fn a_failure_leaves_the_old_file_and_nothing_else() {
    let mut scratch = Scratch::default();
    scratch.write("file", "old");
    let cases = [
        (json!({"dest": "file", "validate": "grep -q good %s", "backup": true}), "failed to validate"),
        (json!({"dest": "file", "validate": "true"}), "validate must contain %s: true"),
        (json!({"dest": "file", "owner": "no-such"}), "chown failed: failed to look up user no-such"),
        (json!({"dest": "missing/file"}), "Destination directory missing does not exist"),
        (json!({"dest": "."}), "can not use content with a dir as dest"),
    ];
    for (args, message) in cases {
        let args = content(&mut scratch, "new", args);
        assert_eq!(scratch.fail(RECEIVE, args), message);
    }
    let args = content(&mut scratch, "new", json!({"dest": "file"}));
    scratch.payloads[0].pop();
    assert_eq!(scratch.fail(RECEIVE, args), "Copied file does not match the expected checksum. Transfer failed.");
    assert_eq!((scratch.read("file").as_str(), names(&scratch)), ("old", 1));
}

#[test]
fn a_link_is_replaced_unless_followed() {
    for (follow, behind) in [(false, "old"), (true, "new")] {
        let mut scratch = Scratch::default();
        scratch.write("behind", "old");
        symlink("behind", scratch.path("link")).unwrap();
        let args = content(&mut scratch, "new", json!({"dest": "link", "follow": follow}));
        scratch.converge(RECEIVE, args);
        assert_eq!((scratch.read("behind").as_str(), scratch.path("link").is_symlink()), (behind, follow));
    }
}

#[test]
fn diffs_show_text_but_no_secret() {
    let mut scratch = Scratch::default();
    (scratch.check, scratch.diff) = (true, true);
    scratch.write("file", "old");
    let mut args = content(&mut scratch, "new", json!({"dest": "file"}));
    let header = Some("file".to_string());
    let text =
        Diff::Text { before_header: header.clone(), before: "old".into(), after_header: header, after: "new".into() };
    assert_eq!(scratch.succeed(RECEIVE, args.clone()).diffs, [text]);
    args["manifest"]["files"][0]["secret"] = true.into();
    assert!(matches!(scratch.succeed(RECEIVE, args).diffs[..], [Diff::Note(_)]));
}

#[test]
fn copies_within_the_host() {
    let mut scratch = Scratch::default();
    scratch.write("tree/sub/file", "one");
    scratch.set_mode("tree/sub/file", 0o710);
    symlink("..", scratch.path("tree/sub/up")).unwrap();
    for (src, dest, copy) in
        [("tree", "a/", "a/tree/sub/file"), ("tree/", "b", "b/sub/file"), ("tree/sub/file", "b", "b/file")]
    {
        scratch.converge("copy", json!({"src": src, "dest": dest, "mode": "preserve", "local_follow": true}));
        assert_eq!((scratch.read(copy).as_str(), scratch.mode(copy)), ("one", 0o710));
    }
    assert!(scratch.path("b/sub/up").is_symlink());
}

#[test]
fn a_tree_that_breaks_off_keeps_the_files_that_came_whole() {
    let mut scratch = Scratch::default();
    let files: Vec<_> = (0..150).map(|number| number.to_string()).collect();
    let manifest = offer(&mut scratch, Shape::Tree, &Vec::from_iter(files.iter().map(|name| (&**name, &**name))));
    scratch.payloads[100].pop();
    scratch.fail(RECEIVE, json!({"manifest": manifest, "dest": "."}));
    assert_eq!(names(&scratch), 100);
    assert!(files[..100].iter().all(|name| scratch.read(name) == *name));
}

#[test]
fn a_copy_that_is_made_for_the_validator_is_in_a_private_folder() {
    let mut scratch = Scratch::default();
    scratch.write("a b/file", "old");
    let validate = "sh -c 'stat -c %%a $(dirname %s) > seen'";
    let args = content(&mut scratch, "new", json!({"dest": "a b/file", "validate": validate}));
    scratch.succeed(RECEIVE, args);
    assert_eq!(scratch.read("seen"), "700\n");
}
