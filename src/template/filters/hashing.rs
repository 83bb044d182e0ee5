//! Digests and the UUIDs made from them.

use sha2::Digest;
use uuid::Uuid;

use super::Family;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail, fault};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("hash", |val, args| digest(&val, args.bind(["hashtype"])?[0].text_or("sha1")?)),
        ("md5", |val, args| args.none().and_then(|()| digest(&val, "md5"))),
        ("sha1", |val, args| args.none().and_then(|()| digest(&val, "sha1"))),
        ("checksum", |val, args| args.none().and_then(|()| digest(&val, "sha1"))),
        ("to_uuid", to_uuid),
    ],
};

const ANSIBLE_NAMESPACE: &str = "361E6D51-FAEC-444A-9079-341386DA8E2E";

fn digest(val: &Val, algorithm: &str) -> Outcome<Val> {
    fn with<D: Digest>(bytes: &[u8]) -> String {
        hex::encode(D::digest(bytes))
    }
    let function = match &*algorithm.to_lowercase().replace("sha-", "sha").replace('-', "_") {
        "md5" => with::<md5::Md5>,
        "sha1" => with::<sha1::Sha1>,
        "sha224" => with::<sha2::Sha224>,
        "sha256" => with::<sha2::Sha256>,
        "sha384" => with::<sha2::Sha384>,
        "sha512" => with::<sha2::Sha512>,
        "sha512_224" => with::<sha2::Sha512_224>,
        "sha512_256" => with::<sha2::Sha512_256>,
        "sha3_224" => with::<sha3::Sha3_224>,
        "sha3_256" => with::<sha3::Sha3_256>,
        "sha3_384" => with::<sha3::Sha3_384>,
        "sha3_512" => with::<sha3::Sha3_512>,
        "blake2b" => with::<blake2::Blake2b512>,
        "blake2s" => with::<blake2::Blake2s256>,
        _ => fail!("unsupported hash type {algorithm}"),
    };
    Ok(function(&val.to_bytes()?).into())
}

fn to_uuid(val: Val, args: Args) -> Outcome<Val> {
    let [namespace] = args.bind(["namespace"])?;
    let namespace = namespace.or(ANSIBLE_NAMESPACE).to_text()?;
    let invalid = |error| fault!("Invalid value '{namespace}' for 'namespace': {error}");
    Ok(Uuid::new_v5(&namespace.parse().map_err(invalid)?, &val.to_bytes()?).to_string().into())
}
