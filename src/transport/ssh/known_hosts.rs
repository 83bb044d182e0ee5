//! What `known_hosts` files say about a host's key. russh's own check ignores patterns and markers.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use hmac::{Hmac, KeyInit, Mac};
use russh::keys::ssh_key::certificate::CertType;
use russh::keys::ssh_key::known_hosts::{Entry, HostPatterns, Marker};
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};
use sha1::Sha1;

use super::file_cache::FileCache;
use super::pattern;

#[derive(Default)]
pub struct KnownHostsFiles(FileCache<Vec<Line>>);

struct Line {
    number: usize,
    /// In lower case, as the names that are looked up.
    hosts: HostPatterns,
    entry: Entry,
}

/// The lines about one host.
pub struct Records(Vec<Record>);

struct Record {
    marker: Option<Marker>,
    key: KeyData,
    place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Known,
    Unknown,
    Changed(Place),
    Revoked(Place),
}

impl KnownHostsFiles {
    /// Files that cannot be read and lines that cannot be parsed say nothing, as in OpenSSH.
    pub fn look_up<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>, name: &str) -> Records {
        let mut records = Vec::new();
        for file in files {
            let lines = self.0.get(file, |text, _| (1..).zip(text.lines()).filter_map(Line::parse).collect());
            for Line { number, entry, .. } in lines.unwrap_or_default().iter().filter(|line| names(&line.hosts, name)) {
                let place = Place { file: file.clone(), line: *number };
                records.push(Record {
                    marker: entry.marker().copied(),
                    key: entry.public_key().key_data().clone(),
                    place,
                });
            }
        }
        Records(records)
    }
}

impl Line {
    fn parse((number, text): (usize, &str)) -> Option<Line> {
        let entry: Entry = text.parse().ok().filter(|_| !text.trim_start().starts_with('#'))?;
        let mut hosts = entry.host_patterns().clone();
        if let HostPatterns::Patterns(patterns) = &mut hosts {
            patterns.iter_mut().for_each(|pattern| pattern.make_ascii_lowercase());
        }
        Some(Line { number, hosts, entry })
    }
}

fn names(patterns: &HostPatterns, name: &str) -> bool {
    match patterns {
        HostPatterns::Patterns(patterns) => pattern::list_matches(patterns.iter().map(String::as_str), name),
        HostPatterns::HashedName { salt, hash } => hash_name(salt, name) == *hash,
    }
}

fn hash_name(salt: &[u8], name: &str) -> [u8; 20] {
    let hmac = Hmac::<Sha1>::new_from_slice(salt).expect("HMAC takes a key of any length");
    hmac.chain_update(name).finalize().into_bytes().into()
}

impl Records {
    pub fn key_types(&self) -> impl Iterator<Item = Algorithm> {
        self.marked(None).map(|record| record.key.algorithm())
    }

    pub fn has_authority(&self) -> bool {
        self.marked(Some(Marker::CertAuthority)).next().is_some()
    }

    /// A certificate must name `principal`. One that does not hold counts as its plain key.
    pub fn judge(&self, presented: &PublicKeyOrCertificate, principal: &str) -> Verdict {
        let (key, certificate) = (presented.public_key(), presented.certificate());
        let keys = [Some(key.key_data()), certificate.map(Certificate::signature_key)];
        if let Some(revoked) = self.marked(Some(Marker::Revoked)).find(|record| keys.contains(&Some(&record.key))) {
            return Verdict::Revoked(revoked.place.clone());
        }
        if certificate.is_some_and(|certificate| self.certifies(certificate, principal))
            || self.marked(None).any(|record| record.key == *key.key_data())
        {
            return Verdict::Known;
        }
        self.marked(None).last().map_or(Verdict::Unknown, |record| Verdict::Changed(record.place.clone()))
    }

    fn certifies(&self, certificate: &Certificate, principal: &str) -> bool {
        let authorities = self.marked(Some(Marker::CertAuthority));
        let authorities: Vec<_> = authorities.map(|record| record.key.fingerprint(HashAlg::Sha256)).collect();
        let principals = certificate.valid_principals();
        certificate.cert_type() == CertType::Host
            && certificate.critical_options().is_empty()
            && certificate.signature().algorithm() != (Algorithm::Rsa { hash: None })
            && (principals.is_empty() || principals.iter().any(|valid| pattern::matches(valid, principal)))
            && certificate.validate(&authorities).is_ok()
    }

    fn marked(&self, marker: Option<Marker>) -> impl Iterator<Item = &Record> {
        self.0.iter().filter(move |record| record.marker == marker)
    }
}

pub fn record(path: &Path, name: &str, key: &PublicKey, hashed: bool) -> io::Result<()> {
    let salt = rand::random::<[u8; 20]>().to_vec();
    let name =
        if hashed { HostPatterns::HashedName { hash: hash_name(&salt, name), salt }.to_string() } else { name.into() };
    if let Some(directory) = path.parent().filter(|directory| directory.ends_with(".ssh")) {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    }
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    let separator = if last == [b'\n'] { "" } else { "\n" };
    // One write, so that lines from hosts that connect at once do not mix.
    file.write_all(format!("{separator}{name} {}\n", key.to_openssh().map_err(io::Error::other)?).as_bytes())
}
