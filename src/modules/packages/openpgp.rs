//! Which public keys a keyring holds (RFC 9580). Signatures are not checked; that is the package manager's work.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::modules::host::digest::Algorithm;

const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

const SIGNATURE: u8 = 2;
const PRIMARY_KEY: u8 = 6;
const SUBKEY: u8 = 14;

#[derive(Debug)]
pub struct Key {
    /// In capitals, as is the id.
    pub fingerprint: String,
    pub id: String,
    pub is_primary: bool,
    created: u32,
    /// From the latest self-signature: when it was made, and the lifetime that it gives, with 0 for no end.
    lease: (u32, u32),
}

impl Key {
    /// By a short id, a long id or the fingerprint, in capitals.
    pub fn is_named(&self, name: &str) -> bool {
        !name.is_empty() && (self.id.ends_with(name) || self.fingerprint == name)
    }

    pub fn has_expired(&self) -> bool {
        self.lease.1 != 0 && i64::from(self.created) + i64::from(self.lease.1) < jiff::Timestamp::now().as_second()
    }

    fn parse(body: &[u8], is_primary: bool) -> Option<Key> {
        let (&[version, a, b, c, d], length) = (body.first_chunk()?, u32::try_from(body.len()).ok()?.to_be_bytes());
        let (fingerprint, id) = match version {
            4 => (Algorithm::Sha1.of_bytes(&[&[0x99], &length[2..], body].concat()), 24..40),
            6 => (Algorithm::Sha256.of_bytes(&[&[0x9b], &length[..], body].concat()), 0..16),
            _ => return None,
        };
        let (fingerprint, created) = (fingerprint.to_uppercase(), u32::from_be_bytes([a, b, c, d]));
        Some(Key { id: fingerprint[id].into(), fingerprint, is_primary, created, lease: (0, 0) })
    }
}

/// An id or fingerprint as people write it, in the form that `Key::is_named` takes.
pub fn key_name(written: &str) -> Option<String> {
    let name = written.replace(' ', "").to_uppercase();
    let name = name.trim().trim_start_matches("0X");
    (matches!(name.len(), 8 | 16 | 40 | 64) && name.chars().all(|c| c.is_ascii_hexdigit())).then(|| name.into())
}

pub fn is_armored(keyring: &[u8]) -> bool {
    keyring.windows(BEGIN.len()).any(|window| window == BEGIN.as_bytes())
}

/// The keys and subkeys of a binary or armored keyring, as far as it can be read.
pub fn keys(keyring: &[u8]) -> Vec<Key> {
    let (binary, mut keys) = (if is_armored(keyring) { dearmor(keyring) } else { keyring.into() }, Vec::<Key>::new());
    let (mut rest, mut owner) = (&binary[..], Vec::new());
    while let Some((tag, body)) = next_packet(&mut rest) {
        match (tag, keys.last_mut()) {
            (PRIMARY_KEY | SUBKEY, _) => {
                let key = Key::parse(body, tag == PRIMARY_KEY);
                if tag == PRIMARY_KEY {
                    owner = key.as_ref().and_then(|key| hex::decode(&key.id).ok()).unwrap_or_default();
                }
                keys.extend(key);
            }
            (SIGNATURE, Some(key)) if body.windows(8).any(|issuer| issuer == owner) => {
                key.lease = key.lease.max(lease(body).unwrap_or_default());
            }
            _ => {}
        }
    }
    keys
}

fn dearmor(text: &[u8]) -> Vec<u8> {
    let decode = |block: &str| {
        let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with(['=', '-']));
        BASE64_STANDARD.decode(lines.filter(|line| !line.contains(':')).collect::<String>()).unwrap_or_default()
    };
    String::from_utf8_lossy(text).split(BEGIN).skip(1).flat_map(decode).collect()
}

fn next_packet<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let header = *rest.split_off_first()?;
    let (tag, length) = match header >> 6 {
        0b11 => (header & 0x3f, length(rest)?),
        0b10 => (header >> 2 & 0xf, number(rest, 1 << (header & 3))?),
        _ => return None,
    };
    Some((tag, rest.split_off(..length as usize)?))
}

fn length(rest: &mut &[u8]) -> Option<u32> {
    match number(rest, 1)? {
        short @ ..192 => Some(short),
        255 => number(rest, 4),
        high => Some(((high - 192) << 8) + number(rest, 1)? + 192),
    }
}

fn number(rest: &mut &[u8], size: usize) -> Option<u32> {
    Some(rest.split_off(..size)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}

/// Of a signature that certifies a key or binds a subkey.
fn lease(mut signature: &[u8]) -> Option<(u32, u32)> {
    let &[version @ (4 | 6), 0x10..=0x13 | 0x18, _, _] = signature.split_off(..4)? else { return None };
    let size = number(&mut signature, if version == 4 { 2 } else { 4 })?;
    let (mut area, mut lease) = (signature.get(..size as usize)?, (0, 0));
    while let Some(size) = length(&mut area) {
        let mut field = area.split_off(..size as usize)?;
        match number(&mut field, 1)? & 0x7f {
            2 => lease.0 = number(&mut field, 4)?,
            9 => lease.1 = number(&mut field, 4)?,
            _ => {}
        }
    }
    Some(lease)
}

#[cfg(test)]
pub mod samples {
    /// Made with gpg for these tests. Its secret half is gone.
    pub const KEY: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----

mDMEXgvhABYJKwYBBAHaRw8BAQdAeSkyGhR8Wtk7G8kjcUuWQ6udyKCC5KciHEdH
62dI3qi0B2N1cnJlbnSIkAQTFggAOBYhBHIUx7MXSUnVElK+Ly1j+1Zdnc2uBQJe
C+EAAhsDBQsJCAcCBhUKCQgLAgQWAgMBAh4BAheAAAoJEC1j+1Zdnc2ughoA/38s
Gjnuyq75GKM854wLiU7Mpqos61i8UDEZmkSA4IXqAQCrat/vLDJya1OS1eYyM3Gy
hE3TbCpniIoAA+t+AQGnBw==
=I7lU
-----END PGP PUBLIC KEY BLOCK-----
";
    pub const FINGERPRINT: &str = "7214C7B3174949D51252BE2F2D63FB565D9DCDAE";
    pub const EXPIRED: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----

mDMEXgvhABYJKwYBBAHaRw8BAQdAtzL/Cr7wY7ohCIQkgem6kYoPrWs+b5dg7TTZ
wJa/NTa0B2V4cGlyZWSIlgQTFggAPhYhBAB5VZeqL65acMuRSHLJ/X72NHlKBQJe
C+EAAhsDBQkB4TOABQsJCAcCBhUKCQgLAgQWAgMBAh4BAheAAAoJEHLJ/X72NHlK
hnYA/32t/KxeAFiKoWKnTf5YYrYQ7fJPi8pqWjsCyr7s1rxLAP9Z7TuWwB0zB1I6
PbHS24jDInE9MsAG5XdBxTbpcoBQDg==
=4bl/
-----END PGP PUBLIC KEY BLOCK-----
";
}

#[cfg(test)]
mod tests {
    use super::samples::*;
    use super::*;

    #[test]
    fn keys_are_found_however_they_were_saved() {
        let both = format!("{KEY}{EXPIRED}");
        for keyring in [both.clone().into_bytes(), both.replace('\n', "\r\n").into_bytes(), dearmor(both.as_bytes())] {
            let keys = keys(&keyring);
            assert_eq!(Vec::from_iter(keys.iter().map(Key::has_expired)), [false, true]);
            assert_eq!(keys[0].fingerprint, FINGERPRINT);
            assert!(keys[0].is_named(&key_name(&format!("0x{}", FINGERPRINT[32..].to_lowercase())).unwrap()));
        }
        let binary = dearmor(KEY.as_bytes());
        assert!((0..binary.len()).all(|cut| keys(&binary[..cut]).len() <= 1));
        assert!(keys(b"<html>").is_empty());
    }
}
