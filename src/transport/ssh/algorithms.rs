//! Which algorithms are offered, and in which order.

use russh::keys::Algorithm;
use russh::{Preferred, cipher, compression, kex, mac};

use super::error::{ConnectError, Result};
use super::options::Options;
use super::pattern;

/// FIPS hosts need the NIST curves, which russh leaves out by default.
const KEY_EXCHANGES: [kex::Name; 10] = [
    kex::MLKEM768X25519_SHA256,
    kex::CURVE25519,
    kex::CURVE25519_PRE_RFC_8731,
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_GEX_SHA256,
    kex::DH_G16_SHA512,
    kex::DH_G18_SHA512,
    kex::DH_G14_SHA256,
];

/// AES-GCM is first because most processors have instructions for it.
const CIPHERS: [cipher::Name; 6] = [
    cipher::AES_256_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_128_GCM,
    cipher::AES_256_CTR,
    cipher::AES_192_CTR,
    cipher::AES_128_CTR,
];

pub fn preferred(options: &Options) -> Result<Preferred> {
    let mut exchanges = select(options, "kexalgorithms", &KEY_EXCHANGES, |name| kex::Name::try_from(name).ok())?;
    exchanges.extend([kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT]);
    // Signatures over SHA-1 are accepted only on request, as in OpenSSH.
    let host_keys: Vec<_> = Preferred::DEFAULT.key.iter().filter(|key| key.as_str() != "ssh-rsa").cloned().collect();
    let host_key = |name: &str| Preferred::DEFAULT.key.iter().find(|key| key.as_str() == name).cloned();
    Ok(Preferred {
        kex: exchanges.into(),
        key: select(options, "hostkeyalgorithms", &host_keys, host_key)?.into(),
        cipher: select(options, "ciphers", &CIPHERS, |name| cipher::Name::try_from(name).ok())?.into(),
        mac: select(options, "macs", &Preferred::DEFAULT.mac, |name| mac::Name::try_from(name).ok())?.into(),
        compression: (&[compression::NONE]).into(),
        ..Preferred::DEFAULT
    })
}

/// Whether the two sign with the same kind of key.
pub fn same_key_type(one: &Algorithm, other: &Algorithm) -> bool {
    one == other || matches!((one, other), (Algorithm::Rsa { .. }, Algorithm::Rsa { .. }))
}

/// Applies a list that replaces the defaults, or with `+`, `-` or `^` follows, trims or precedes them.
fn select<T: AsRef<str> + Clone>(
    options: &Options,
    keyword: &str,
    defaults: &[T],
    supported: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>> {
    let Some(list) = options.word(keyword)? else { return Ok(defaults.to_vec()) };
    let names = || list.trim_start_matches(['+', '-', '^']).split(',');
    // russh knows these as algorithms, but they would turn protection off.
    let listed = names().filter(|name| !["none", "clear"].contains(name)).filter_map(supported);
    let defaults = defaults.iter().cloned();
    let chosen: Vec<T> = match list.chars().next() {
        Some('-') => defaults.filter(|name| !pattern::list_matches(names(), name.as_ref())).collect(),
        Some('+') => defaults.chain(listed).collect(),
        Some('^') => listed.chain(defaults).collect(),
        _ => listed.collect(),
    };
    if chosen.is_empty() {
        return Err(ConnectError::needs_system_ssh(format!("the option `{keyword} {list}`")));
    }
    Ok(chosen)
}
