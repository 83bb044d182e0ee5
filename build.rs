//! Builds the static helper from this same package, so that the controller can embed it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

/// Everything that the helper is compiled from.
const HELPER_SOURCES: [&str; 8] = [
    "src/bin/helper.rs",
    "src/compat",
    "src/wire",
    "src/modules",
    "src/helper",
    "python/host.py",
    "Cargo.toml",
    "Cargo.lock",
];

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
    describe(&helper).expect("the helper can be read, and OUT_DIR written");
}

/// Hashes and compresses the helper now, so that no run has to.
fn describe(helper: &Path) -> io::Result<()> {
    let program = fs::read(helper)?;
    let packed = PathBuf::from(variable("OUT_DIR")).join("helper.gz");
    let level = if variable("PROFILE") == "release" { Compression::best() } else { Compression::none() };
    let mut encoder = GzEncoder::new(fs::File::create(&packed)?, level);
    encoder.write_all(&program)?;
    encoder.finish()?;
    println!("cargo::rustc-env=RUNBOOK_HELPER={}", helper.display());
    println!("cargo::rustc-env=RUNBOOK_HELPER_GZIP={}", packed.display());
    println!("cargo::rustc-env=RUNBOOK_HELPER_SHA256={}", hex::encode(Sha256::digest(&program)));
    println!("cargo::rustc-env=RUNBOOK_HELPER_BLAKE2={}", blake2b_simd::blake2b(&program).to_hex());
    println!("cargo::rustc-env=RUNBOOK_HELPER_PLATFORM=Linux {}", variable("CARGO_CFG_TARGET_ARCH"));
    Ok(())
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
