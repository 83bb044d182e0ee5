//! `apt` with the real apt and dpkg, on a system in a scratch folder.

use serde_json::json;

use crate::modules::network::test_server::{Server, reply};
use crate::modules::packages::debian::scratch_system::{self, publish};
use crate::modules::testing::Scratch;

fn system() -> Scratch {
    let scratch = scratch_system::new();
    publish(&scratch, "lib", "1", "Provides: virtual\n");
    publish(&scratch, "extra", "1", "");
    for version in ["1.0", "1.1", "2.0"] {
        publish(&scratch, "app", version, "Depends: lib\nRecommends: extra\n");
    }
    scratch.succeed("apt", json!({"update_cache": true}));
    scratch
}

#[test]
fn packages_are_installed_upgraded_and_removed() {
    let mut scratch = system();
    let steps = [
        (json!({"name": "app=1.0", "install_recommends": false}), "1.0"),
        (json!({"name": "app=1.*"}), "1.1"),
        (json!({"name": "a*", "state": "latest"}), "2.0"),
        (json!({"name": "app=1.0", "allow_downgrade": true}), "1.0"),
        (json!({"upgrade": true, "force_apt_get": true}), "2.0"),
        (json!({"name": ["app", "unheard-of"], "state": "absent"}), "2.0"),
    ];
    for (args, version) in steps {
        scratch.converge("apt", args);
        assert_eq!(scratch.read("etc/app.conf"), version);
    }
    assert!(!scratch.succeed("apt", json!({"name": ["virtual", "extra"], "only_upgrade": true})).changed);
    scratch.converge("apt", json!({"name": "app", "state": "absent", "purge": true}));
    scratch.converge("apt", json!({"autoremove": true, "purge": true}));
    assert!(["app", "lib", "extra"].iter().all(|name| !scratch.path(&format!("etc/{name}.conf")).exists()));
}

#[test]
fn a_named_dependency_is_kept_and_then_needs_no_program() {
    let mut scratch = system();
    scratch.write("usr/sbin/policy-rc.d", "mine");
    scratch.converge("package", json!({"name": "app>=1.1", "use": "apt", "policy_rc_d": 101}));
    assert_eq!(scratch.read("usr/sbin/policy-rc.d"), "mine");
    assert!(!scratch.succeed("apt", json!({"name": "lib"})).changed);
    scratch.succeed("apt", json!({"name": "app", "state": "absent", "autoremove": true, "purge": true}));
    assert_eq!(["lib", "extra"].map(|name| scratch.path(&format!("etc/{name}.conf")).exists()), [true, false]);
    // Any of apt's programs would now fail.
    scratch.write("apt.conf", "{{");
    assert!(!scratch.succeed("apt", json!({"name": "lib=1", "cache_valid_time": 3600})).changed);
}

#[test]
fn an_archive_brings_its_dependencies_but_not_its_recommendations() {
    let mut scratch = system();
    let archive = std::fs::read(scratch.path("repo/app_1.1.deb")).unwrap();
    let server = Server::start(move |_| reply(200, &[], &archive));
    scratch.converge("apt", json!({"deb": server.url("/latest")}));
    assert_eq!(
        ["app", "lib", "extra"].map(|name| scratch.path(&format!("etc/{name}.conf")).exists()),
        [true, true, false]
    );
    assert!(scratch.read("var/lib/apt/extended_states").starts_with("Package: lib\n"));
    assert_eq!(scratch.fail("apt", json!({"deb": "repo/app_1.0.deb"})), "A later version is already installed");
}

#[test]
fn what_cannot_be_installed_is_named() {
    let scratch = system();
    let cases = [
        ("ap.", "No package matching 'ap.' is available"),
        ("app-", "No package matching 'app-' is available"),
        ("app=3", "no available installation candidate for app=3"),
        ("z*", "No package(s) matching 'z*' available"),
        ("app==1", "invalid package spec: app==1"),
        ("--help", "A package's name cannot start with '-': --help"),
    ];
    for (name, expected) in cases {
        assert_eq!(scratch.fail("apt", json!({"name": name})), expected);
    }
}

#[test]
fn a_probe_answers_only_what_the_database_settles() {
    let mut scratch = system();
    scratch.succeed("apt", json!({"name": "app"}));
    for (mut args, expected) in [
        (json!({"name": "app", "cache_valid_time": 3600}), true),
        (json!({"name": "unheard-of", "state": "absent"}), true),
        (json!({"name": "app", "update_cache": true}), false),
        (json!({"name": "app", "state": "latest"}), false),
        // It still has to be marked as wanted for its own sake.
        (json!({"name": "lib"}), false),
        (json!({"autoremove": true}), false),
    ] {
        args["use"] = "apt".into();
        assert_eq!(scratch.is_settled_ahead("package", args.clone()), expected, "{args}");
        assert_eq!(scratch.succeed("package", args.clone()).disturbed, !expected, "{args}");
    }
    assert!(!scratch.is_settled_ahead("package", json!({"name": "app", "use": "dnf"})));
}

#[test]
fn a_policy_that_a_killed_run_left_is_not_taken_for_the_hosts_own() {
    let (mut scratch, args) = (scratch_system::new(), json!({"autoremove": true, "policy_rc_d": 101}));
    scratch.stand_in("apt-get", "cp -a usr/sbin midway");
    for own in [None, Some("mine")] {
        own.inspect(|text| scratch.write("usr/sbin/policy-rc.d", text));
        scratch.succeed("apt", args.clone());
        assert!(scratch.read("midway/policy-rc.d").ends_with("\nexit 101\n"));
        scratch.succeed("shell", json!({"cmd": "rm -r usr/sbin; mv midway usr/sbin"}));
        scratch.succeed("apt", args.clone());
        assert_eq!(
            scratch.succeed("shell", json!({"cmd": "rm -r midway; find usr/sbin -type f -exec cat {} +"})).fields["stdout"],
            own.unwrap_or("")
        );
    }
}
