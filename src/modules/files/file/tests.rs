//! Each state of `file`, predicted, applied and repeated.

use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::json;

use crate::modules::testing::Scratch;

#[test]
fn each_state_converges() {
    let mut scratch = Scratch::default();
    scratch.environment.push(("TZ".into(), "CET-1".into()));
    let steps = [
        (json!({"path": "a/b", "state": "directory", "mode": "0750"}), "directory"),
        (
            json!({"path": "a/b/f", "state": "touch", "access_time": "preserve", "modification_time": "preserve"}),
            "file",
        ),
        (json!({"path": "a/b/f", "mode": 0o600, "modification_time": "200102030405.06"}), "file"),
        (json!({"path": "a/l", "src": "b/f", "state": "link"}), "link"),
        (json!({"path": "a/l", "mode": "g+r"}), "link"),
        (json!({"path": "a/up", "src": "../a", "state": "link"}), "link"),
        (json!({"path": "a", "src": "a/b/f", "state": "hard"}), "hard"),
        (json!({"path": "a", "recurse": true, "mode": "o+rX"}), "directory"),
    ];
    for (args, state) in steps {
        assert_eq!(scratch.converge("file", args).fields["state"], state);
    }
    assert_eq!([scratch.mode("a"), scratch.mode("a/b"), scratch.mode("a/f")], [0o755, 0o755, 0o644]);
    assert_eq!(scratch.path("a/f").metadata().unwrap().mtime(), 981_169_506);
    scratch.converge("file", json!({"path": "a", "state": "absent"}));
    assert!(!scratch.path("a").exists());
}

#[test]
fn refuses_what_would_lose_something() {
    let scratch = Scratch::default();
    scratch.write("folder/file", "kept");
    symlink("folder", scratch.path("link")).unwrap();
    let cases = [
        (json!({"path": "missing"}), "file (missing) is absent, cannot continue"),
        (json!({"path": "folder/file", "state": "directory"}), "folder/file already exists as a file"),
        (
            json!({"path": "folder/file", "state": "link", "src": "."}),
            "refusing to convert from file to symlink for folder/file",
        ),
        (
            json!({"path": "folder", "state": "link", "src": "x", "force": true}),
            "the directory folder is not empty, refusing to convert it",
        ),
        (
            json!({"path": "link/", "state": "absent"}),
            "refusing to remove link/: it is a link; leave out the trailing slash",
        ),
        (json!({"path": "new", "state": "touch", "owner": "no-such"}), "chown failed: failed to look up user no-such"),
        (json!({"path": "folder", "mode": "0689"}), "mode must be in octal or symbolic form"),
    ];
    for (args, message) in cases {
        assert_eq!(scratch.fail("file", args), message);
    }
    assert_eq!(scratch.read("folder/file"), "kept");
    assert!(!scratch.path("new").exists());
}
