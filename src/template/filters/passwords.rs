//! `password_hash`: the hashes of `/etc/shadow`.

use md5::{Digest, Md5};
use sha_crypt::{Algorithm, Params, PasswordHasher, ShaCrypt};

use super::Family;
use crate::template::python::random::Random;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Fault, Outcome, Val, fail, limits};

pub const FAMILY: Family = Family { collections: BUILTIN, members: &[("password_hash", password_hash)] };

const ALPHABET: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The time that a hash takes grows with each of these.
const LONGEST_PASSWORD: usize = 4096;
const MOST_ROUNDS: u32 = 10_000_000;
const HIGHEST_COST: u32 = 18;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Md5,
    Bcrypt,
    Sha256,
    Sha512,
}

fn password_hash(val: Val, args: Args) -> Outcome<Val> {
    let [scheme, salt, salt_size, rounds, ident] = args.bind(["hashtype", "salt", "salt_size", "rounds", "ident"])?;
    let scheme = Scheme::named(scheme.text_or("sha512")?)?;
    let size = salt_size.optional_int()?.filter(|&size| size != 0).map_or(scheme.salt_size(), |size| size as usize);
    scheme.check_salt_size(size)?;
    let salt = salt
        .optional_text()?
        .filter(|salt| !salt.is_empty())
        .map_or_else(|| random_salt(size), |salt| Ok(salt.into()))?;
    let rounds =
        rounds.optional_int()?.filter(|&rounds| rounds > 0).map(|rounds| rounds.try_into().unwrap_or(u32::MAX));
    scheme.hash(&val.to_bytes()?, &salt, rounds, ident.optional_text()?).map(Val::from)
}

pub fn random_salt(size: usize) -> Outcome<String> {
    Ok(Random::new(None)?.text(ALPHABET, size))
}

impl Scheme {
    pub fn named(name: &str) -> Outcome<Scheme> {
        Ok(match name {
            "md5" | "md5_crypt" => Scheme::Md5,
            "blowfish" | "bcrypt" => Scheme::Bcrypt,
            "sha256" | "sha256_crypt" => Scheme::Sha256,
            "sha512" | "sha512_crypt" => Scheme::Sha512,
            _ => fail!("{name} is not in the list of supported passlib algorithms: md5, blowfish, sha256, sha512"),
        })
    }

    pub fn salt_size(self) -> usize {
        match self {
            Scheme::Md5 => 8,
            Scheme::Bcrypt => 22,
            Scheme::Sha256 | Scheme::Sha512 => 16,
        }
    }

    fn check_salt_size(self, size: usize) -> Outcome<()> {
        let (least, most) = (if self == Scheme::Bcrypt { self.salt_size() } else { 4 }, self.salt_size());
        if (least..=most).contains(&size) {
            Ok(())
        } else {
            fail!("invalid salt size supplied ({size}), expected {least} to {most}")
        }
    }

    /// Ansible 2.21 hands the salt to libxcrypt as raw randomness, so the hash shows an encoding of its first part.
    pub fn hash(self, password: &[u8], salt: &str, rounds: Option<u32>, ident: Option<&str>) -> Outcome<String> {
        if !salt.chars().all(|c| ALPHABET.contains(c)) {
            fail!("invalid characters in salt");
        }
        self.check_salt_size(salt.len())?;
        let most = if self == Scheme::Bcrypt { HIGHEST_COST } else { MOST_ROUNDS };
        if password.len() > LONGEST_PASSWORD || self != Scheme::Md5 && rounds > Some(most) {
            return limits::exceeded(format_args!("a hash takes at most {LONGEST_PASSWORD} bytes and {most} rounds"));
        }
        let used = &salt.as_bytes()[..((salt.len() - 1) / 3).min(self.salt_size() / 4) * 3];
        match self {
            Scheme::Md5 => Ok(md5_crypt(password, &encode(used))),
            Scheme::Bcrypt => bcrypt(password, salt, rounds.unwrap_or(12), ident.unwrap_or("2b")),
            Scheme::Sha256 => sha_crypt(Algorithm::Sha256Crypt, password, used, rounds.unwrap_or(535_000)),
            Scheme::Sha512 => sha_crypt(Algorithm::Sha512Crypt, password, used, rounds.unwrap_or(656_000)),
        }
    }
}

fn sha_crypt(algorithm: Algorithm, password: &[u8], salt: &[u8], rounds: u32) -> Outcome<String> {
    let params = Params::new(rounds.clamp(Params::ROUNDS_MIN, Params::ROUNDS_MAX)).map_err(Fault::from_error)?;
    let hash = ShaCrypt::new(algorithm, params).hash_password_with_salt(password, salt).map_err(Fault::from_error)?;
    Ok(hash.as_str().replace("$rounds=5000$", "$"))
}

fn bcrypt(password: &[u8], salt: &str, cost: u32, ident: &str) -> Outcome<String> {
    let version = match ident {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        _ => fail!("Invalid ident '{ident}'. Must be one of: 2a, 2b, 2y"),
    };
    let salt = salt.as_bytes().first_chunk().copied().unwrap_or_default();
    Ok(bcrypt::hash_with_salt(password, cost, salt).map_err(Fault::from_error)?.format_for_version(version))
}

/// Base64 with the lowest bits first, as `crypt` writes it.
fn encode(bytes: &[u8]) -> String {
    let digits = |chunk: &[u8]| {
        let number = chunk.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte));
        (0..=chunk.len()).map(move |place| char::from(ALPHABET.as_bytes()[number >> (6 * place) & 63]))
    };
    bytes.chunks(3).flat_map(digits).collect()
}

fn md5_crypt(password: &[u8], salt: &str) -> String {
    const ORDER: [usize; 16] = [12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11];
    let alternate = Md5::digest([password, salt.as_bytes(), password].concat());
    let mut start = [password, b"$1$", salt.as_bytes()].concat();
    start.extend(alternate.iter().cycle().take(password.len()));
    let bits = (0..usize::BITS - password.len().leading_zeros()).map(|bit| password.len() >> bit & 1);
    start.extend(bits.map(|bit| if bit == 1 { 0 } else { password[0] }));
    let digest = (0..1000).fold(Md5::digest(start), |digest, round| {
        let (first, last) = if round % 2 == 1 { (password, &digest[..]) } else { (&digest[..], password) };
        let unless_multiple = |of: i32, bytes| if round % of == 0 { &[][..] } else { bytes };
        Md5::digest([first, unless_multiple(3, salt.as_bytes()), unless_multiple(7, password), last].concat())
    });
    format!("$1${salt}${}", encode(&ORDER.map(|index| digest[index])))
}
