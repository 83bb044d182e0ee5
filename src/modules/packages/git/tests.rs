//! `git` with the real Git, on repositories in a scratch folder.

use serde_json::{Value as Json, json};

use crate::modules::testing::Scratch;

/// `origin` has the tag `v1`, then the branch `main`, and beside that the branch `side`. `file` says which is which.
fn origin() -> Scratch {
    let mut scratch = Scratch::default();
    scratch.write("config", "[user]\nname=test\nemail=test@example.com\n[protocol \"file\"]\nallow=always\n");
    scratch.environment = vec![("GIT_CONFIG_GLOBAL".into(), scratch.path("config").display().to_string())];
    shell(
        &scratch,
        "git init -b main origin; cd origin; save v1; git tag -am v1 v1; git checkout -b side; save side; git checkout main; save main",
    );
    scratch
}

fn shell(scratch: &Scratch, script: &str) -> String {
    let script = format!("set -e; save() {{ printf $1 > file; git add -A; git commit -qm $1; }}; {script}");
    scratch.succeed("shell", json!({"cmd": script})).fields["stdout"].as_str().unwrap().into()
}

fn with(scratch: &Scratch, mut args: Json) -> Json {
    args["repo"] = scratch.path("origin").to_str().into();
    args.as_object_mut().unwrap().entry("dest").or_insert("work/tree".into());
    args
}

#[test]
fn a_checkout_moves_between_branches_tags_and_commits() {
    for options in [json!({}), json!({"depth": 1}), json!({"single_branch": true, "remote": "up"})] {
        let mut scratch = origin();
        let side = shell(&scratch, "git -C origin rev-parse --short side");
        for (version, expected) in [("HEAD", "main"), ("side", "side"), ("v1", "v1"), (&side, "side"), ("HEAD", "main")]
        {
            let mut args = with(&scratch, options.clone());
            args["version"] = version.into();
            scratch.converge("git", args);
            assert_eq!(scratch.read("work/tree/file"), expected, "{options}");
        }
        shell(&scratch, "cd origin; save later");
        scratch.converge("git", with(&scratch, options));
        assert_eq!(scratch.read("work/tree/file"), "later");
    }
}

#[test]
fn local_changes_are_discarded_only_with_force() {
    let mut scratch = origin();
    scratch.succeed("git", with(&scratch, json!({"umask": "077"})));
    assert_eq!(scratch.mode("work/tree/file"), 0o600);
    scratch.write("work/tree/file", "mine");
    assert!(scratch.fail("git", with(&scratch, json!({}))).starts_with("Local modifications exist"));
    assert!(!scratch.succeed("git", with(&scratch, json!({"update": false}))).changed);
    assert_eq!(scratch.read("work/tree/file"), "mine");
    scratch.converge("git", with(&scratch, json!({"force": true})));
    assert_eq!(scratch.read("work/tree/file"), "main");
}

#[test]
fn submodules_archives_and_other_layouts_converge() {
    let mut scratch = origin();
    shell(&scratch, "git clone origin part; cd origin; git submodule add ../part part; save whole");
    for args in [
        json!({}),
        json!({"archive": "a.tgz"}),
        json!({"dest": "split", "recursive": false}),
        json!({"dest": "split", "recursive": false, "separate_git_dir": "apart"}),
        json!({"bare": true, "dest": "bare"}),
    ] {
        scratch.converge("git", with(&scratch, args));
    }
    assert_eq!(scratch.read("work/tree/part/file"), "main");
    assert!(["a.tgz", "apart/config", "bare/config"].iter().all(|name| scratch.path(name).is_file()));
    assert!(scratch.fail("git", with(&scratch, json!({"separate_git_dir": "other"}))).contains("has submodules"));
    shell(&scratch, "cd part; save ahead");
    let tracking = with(&scratch, json!({"dest": "tracking", "track_submodules": true}));
    scratch.converge("git", tracking);
    assert_eq!(scratch.read("tracking/part/file"), "ahead");
}

#[test]
fn an_unsigned_version_or_an_option_as_a_name_leaves_nothing() {
    let scratch = origin();
    assert!(
        scratch
            .fail("git", with(&scratch, json!({"verify_commit": true})))
            .starts_with("Failed to verify GPG signature")
    );
    assert_eq!(
        scratch.fail("git", with(&scratch, json!({"version": "--help"}))),
        "version cannot start with '-': --help"
    );
    assert_eq!(scratch.path("work/tree").read_dir().unwrap().count(), 0);
}
