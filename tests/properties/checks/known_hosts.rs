//! `known_hosts`: no content vouches for a key that it does not hold, hides a new line or undoes a revocation.

use std::path::PathBuf;

use runbook::transport::known_hosts::{self, KnownHostsFiles, Verdict};
use russh::keys::{PublicKey, PublicKeyOrCertificate};

use super::{saved_on_windows, scratch_file};

pub const HOST: &str = "web1.example";
pub const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPdem8rOOSvt8875RqZw06H3EMqWSl5vVhrjK6aysO9a";

pub fn check(input: &[u8]) {
    let (text, key) = (String::from_utf8_lossy(input), PublicKey::from_openssh(KEY).unwrap());
    let file = scratch_file("known_hosts", input);
    let verdict = judge(&file, &key);
    let holds_key = |text: &str| text.contains(&KEY[KEY.len() - 40..]);
    let line = |number: usize| text.lines().nth(number - 1).unwrap();
    match &verdict {
        Verdict::Known => assert!(holds_key(&text)),
        Verdict::Revoked(place) => assert!(line(place.line).contains("@revoked") && holds_key(line(place.line))),
        Verdict::Changed(place) => assert!(!line(place.line).trim_start().starts_with(['#', '@'])),
        Verdict::Unknown => {}
    }

    known_hosts::record(&file, HOST, &key, input.len().is_multiple_of(2)).unwrap();
    assert!(std::fs::read(&file).unwrap().starts_with(input));
    let expected = if matches!(verdict, Verdict::Revoked(_)) { &verdict } else { &Verdict::Known };
    assert_eq!(judge(&file, &key), *expected);

    known_hosts::record(&file, "@revoked *.example", &key, false).unwrap();
    assert!(matches!(judge(&file, &key), Verdict::Revoked(_)));

    if let Some(other) = saved_on_windows(&text) {
        assert_eq!(judge(&scratch_file("known_hosts", other), &key), verdict);
    }
}

fn judge(file: &PathBuf, key: &PublicKey) -> Verdict {
    let presented = PublicKeyOrCertificate::PublicKey { key: key.clone(), hash_alg: None };
    KnownHostsFiles::default().look_up([file], HOST).judge(&presented, HOST)
}
