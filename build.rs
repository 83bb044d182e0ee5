//! Builds the static helper from this same package, so that the controller can embed it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// Everything that the helper is compiled from.
const HELPER_SOURCES: [&str; 7] =
    ["src/bin/helper.rs", "src/compat", "src/wire", "src/modules", "src/helper", "Cargo.toml", "Cargo.lock"];

fn main() {
    println!("cargo::rerun-if-env-changed=RUNBOOK_HELPER_DIR");
    if env::var_os("CARGO_FEATURE_CONTROLLER").is_none() {
        return;
    }
    let target = variable("TARGET");
    let helper = match env::var_os("RUNBOOK_HELPER_DIR") {
        Some(prebuilt) => {
            let helper = PathBuf::from(prebuilt).join(format!("runbook-helper-{target}"));
            println!("cargo::rerun-if-changed={}", helper.display());
            helper
        }
        None => build_helper(&target),
    };
    println!("cargo::rustc-env=RUNBOOK_HELPER={}", helper.display());
}

fn build_helper(target: &str) -> PathBuf {
    for source in HELPER_SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    let profile = if variable("PROFILE") == "release" { "helper" } else { "helper-dev" };
    // A nested cargo that shared the outer one's directory would wait for its lock forever.
    let directory = PathBuf::from(variable("OUT_DIR")).join("helper");
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args(["build", "--locked", "--bin", "runbook-helper", "--no-default-features", "--features", "helper"])
        // Naming the target keeps the static flag off proc macros.
        .args(["--profile", profile, "--target", target, "--target-dir"])
        .arg(&directory)
        .env("CARGO_BUILD_BUILD_DIR", &directory)
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_FEATURE_")) {
        cargo.env_remove(name);
    }
    let status = cargo.status().expect("cargo runs");
    assert!(status.success(), "the helper did not build; it links statically, so it needs libc.a");
    directory.join(target).join(profile).join("runbook-helper")
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}
