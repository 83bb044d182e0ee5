//! Gathers the static helpers that the controller embeds: prebuilt ones, and its own architecture's from this package.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// Everything that the helper is compiled from.
const HELPER_SOURCES: [&str; 10] = [
    "src/bin/helper.rs",
    "src/lib.rs",
    "src/compat",
    "src/os",
    "src/wire",
    "src/modules",
    "src/helper",
    "python/host.py",
    "Cargo.toml",
    "Cargo.lock",
];

/// The architectures that `RUNBOOK_HELPER_DIR` may hold a helper for, each with its number in an ELF header.
const ARCHITECTURES: [(&str, u16); 2] = [("x86_64", 62), ("aarch64", 183)];

const STAMP_PREFIX: &str = "runbook-protocol:";

fn main() {
    println!("cargo::rerun-if-env-changed=RUNBOOK_HELPER_DIR");
    let stamp = protocol_stamp().expect("the sources can be read");
    println!("cargo::rustc-env=RUNBOOK_PROTOCOL={stamp}");
    if env::var_os("CARGO_FEATURE_CONTROLLER").is_none() {
        return;
    }
    let folder = env::var_os("RUNBOOK_HELPER_DIR").filter(|folder| !folder.is_empty());
    let mut helpers = folder.map(|folder| prebuilt_helpers(Path::new(&folder), &stamp)).unwrap_or_default();
    if variable("CARGO_CFG_TARGET_OS") == "linux" {
        helpers.entry(variable("CARGO_CFG_TARGET_ARCH")).or_insert_with(|| build_helper(&variable("TARGET")));
    } else if helpers.is_empty() {
        println!("cargo::warning=with no Linux helpers in RUNBOOK_HELPER_DIR, only `raw` will work on other machines");
    }
    write_table(&helpers).expect("the helpers can be read, and OUT_DIR written");
}

/// Frames do not name their fields, so a helper with another protocol could misread them. Each helper holds this text.
fn protocol_stamp() -> io::Result<String> {
    println!("cargo::rerun-if-changed=src/wire");
    let mut digest = Sha256::new();
    for entry in WalkDir::new("src/wire").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            digest.update(fs::read(path)?);
        }
    }
    Ok(format!("{STAMP_PREFIX}{}:{}", variable("CARGO_PKG_VERSION"), hex::encode(digest.finalize())))
}

fn prebuilt_helpers(folder: &Path, stamp: &str) -> BTreeMap<String, PathBuf> {
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut helpers = BTreeMap::new();
    for (architecture, machine) in ARCHITECTURES {
        let names = ["", "-unknown-linux-gnu"].map(|rest| folder.join(format!("runbook-helper-{architecture}{rest}")));
        let Some(path) = names.iter().find_map(|name| name.canonicalize().ok()) else { continue };
        let program = fs::read(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
        let fits = program.starts_with(b"\x7fELF") && program.get(18..20) == Some(&machine.to_le_bytes());
        assert!(fits, "{} is not a Linux program for {architecture}", path.display());
        let text = String::from_utf8_lossy(&program);
        let is_stale = text.contains(STAMP_PREFIX) && !text.contains(stamp);
        assert!(
            !is_stale,
            "{} is from another version of runbook; scripts/build-helper makes a new one",
            path.display()
        );
        helpers.insert(architecture.into(), path);
    }
    assert!(
        !helpers.is_empty(),
        "RUNBOOK_HELPER_DIR is {}, which holds neither runbook-helper-x86_64 nor runbook-helper-aarch64. \
         A relative path starts at runbook's source folder",
        folder.display()
    );
    helpers
}

/// Writes what `transport/helpers.rs` includes. Each helper is hashed and compressed now, so that no run has to.
fn write_table(helpers: &BTreeMap<String, PathBuf>) -> io::Result<()> {
    let out = PathBuf::from(variable("OUT_DIR"));
    let level = if variable("PROFILE") == "release" { Compression::best() } else { Compression::none() };
    let mut rows = String::new();
    for (architecture, path) in helpers {
        let program = fs::read(path)?;
        let packed = out.join(format!("helper-{architecture}.gz"));
        let mut encoder = GzEncoder::new(fs::File::create(&packed)?, level);
        encoder.write_all(&program)?;
        encoder.finish()?;
        let (sha256, blake2) = (hex::encode(Sha256::digest(&program)), blake2b_simd::blake2b(&program).to_hex());
        rows += &format!(
            "Helper {{ architecture: {architecture:?}, program: include_bytes!({path:?}), \
             gzipped: include_bytes!({packed:?}), sha256: {sha256:?}, blake2: {blake2:?} }},\n"
        );
    }
    fs::write(out.join("helpers.rs"), format!("&[\n{rows}]\n"))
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
