//! Base64, URLs and vaults.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::Family;
use crate::compat::encoding::Encoding;
use crate::data::Marks;
use crate::data::vault::{Keyring, Password, is_encrypted};
use crate::template::python::methods::dict::pair;
use crate::template::python::methods::string;
use crate::template::python::url::Url;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Dict, Fault, Outcome, Val, fail, fault, marks};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("b64encode", base64_encode),
        ("b64decode", base64_decode),
        ("urlencode", url_encode),
        ("urldecode", url_decode),
        ("urlsplit", url_split),
        ("vault", vault),
        ("unvault", unvault),
    ],
};

const RESERVED: AsciiSet = NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');

fn named_encoding(name: &Arg) -> Outcome<Option<Encoding>> {
    name.optional_text()?.map(Encoding::named).transpose().map_err(Fault::from_error)
}

fn base64_encode(val: Val, args: Args) -> Outcome<Val> {
    let [encoding, url_safe] = args.bind(["encoding", "urlsafe"])?;
    let bytes = match (named_encoding(&encoding)?, val.as_str()) {
        (Some(encoding), Some(text)) => encoding.encode(text).map_err(Fault::from_error)?.into(),
        _ => val.to_bytes()?,
    };
    Ok(if url_safe.flag()? { general_purpose::URL_SAFE } else { general_purpose::STANDARD }.encode(bytes).into())
}

/// Python skips whatever is not in the alphabet, such as line ends, but insists on padding.
fn base64_decode(val: Val, args: Args) -> Outcome<Val> {
    let [encoding, url_safe] = args.bind(["encoding", "urlsafe"])?;
    let text = String::from_utf8_lossy(&val.to_bytes()?).into_owned();
    let text = if url_safe.flag()? { text.replace('-', "+").replace('_', "/") } else { text };
    let (digits, padding) = text.split_at(text.find('=').unwrap_or(text.len()));
    let digits: String = digits.chars().filter(|&c| c.is_ascii_alphanumeric() || matches!(c, '+' | '/')).collect();
    if padding.matches('=').count() < digits.len().wrapping_neg() % 4 {
        fail!("Incorrect padding");
    }
    let lenient = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        lenient.with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let bytes = engine.decode(digits).map_err(Fault::from_error)?;
    match named_encoding(&encoding)? {
        Some(encoding) => encoding.decode(bytes).map(Val::from).map_err(Fault::from_error),
        None => Ok(Val::from_bytes(bytes)),
    }
}

fn url_encode(val: Val, args: Args) -> Outcome<Val> {
    const IN_PATH: AsciiSet = RESERVED.remove(b'/');
    args.none()?;
    let pairs = match &val {
        Val::Dict(dict) => dict.entries()?,
        _ if val.is_sequence() => val.items()?.iter().map(pair).collect::<Outcome<_>>()?,
        _ => return Ok(percent_encode(&val.to_bytes()?, &IN_PATH).to_string().into()),
    };
    let field =
        |val: &Val| val.to_bytes().map(|bytes| percent_encode(&bytes, &RESERVED).to_string().replace("%20", "+"));
    let fields = pairs.iter().map(|(key, val)| Ok(format!("{}={}", field(key)?, field(val)?)));
    string::join("&", fields).map(Val::from)
}

fn url_decode(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    Ok(percent_decode_str(&val.expect_str()?.replace('+', " ")).decode_utf8_lossy().into_owned().into())
}

fn url_split(val: Val, args: Args) -> Outcome<Val> {
    let [wanted] = args.bind(["query"])?;
    let url = Url::split(val.expect_str()?);
    let ((user, password), (host, port)) = (url.user_and_password(), url.host_and_port());
    let port = (!port.is_empty()).then(|| port.parse::<u16>()).transpose();
    let port = port.map_err(|_| Fault::new("the port is not a number from 0 to 65535"))?;
    let parts = Dict::named([
        ("fragment", url.fragment.into()),
        ("hostname", (!host.is_empty()).then(|| host.to_lowercase()).into()),
        ("netloc", url.netloc.into()),
        ("password", password.into()),
        ("path", url.path.into()),
        ("port", port.map(i64::from).into()),
        ("query", url.query.into()),
        ("scheme", url.scheme.as_str().into()),
        ("username", user.into()),
    ]);
    match wanted.text_or("")? {
        "" => Ok(parts.into()),
        name => parts.field(name)?.ok_or_else(|| fault!("urlsplit: unknown URL component: {name}")),
    }
}

fn text_bytes(val: &Val, role: &str) -> Outcome<Vec<u8>> {
    match val {
        Val::Str(_) | Val::Bytes(_) => Ok(val.to_bytes()?.to_vec()),
        _ => Err(val.mismatch(&format!("a string as the {role}"))),
    }
}

fn password(secret: &Arg, id: &Arg) -> Outcome<Password> {
    Ok(Password::new(id.text_or("filter_default")?, text_bytes(&secret.required()?, "secret")?))
}

fn vault(val: Val, args: Args) -> Outcome<Val> {
    let [secret, salt, id, wrap] = args.bind(["secret", "salt", "vault_id", "wrap_object"])?;
    if wrap.flag()? {
        fail!("wrap_object is not supported");
    }
    let salt = salt.given().map(Val::to_bytes).transpose()?;
    if salt.as_ref().is_some_and(|salt| salt.is_empty()) {
        fail!("Empty or invalid salt passed to encrypt()");
    }
    Ok(password(&secret, &id)?.encrypt(&text_bytes(&val, "data")?, salt.as_deref()).into())
}

fn unvault(val: Val, args: Args) -> Outcome<Val> {
    args.check()?;
    let [secret, id] = args.bind(["secret", "vault_id"])?;
    let keyring = Keyring::from(password(&secret, &id)?);
    let vault = val.unopened().map_or_else(|| text_bytes(&val, "vault"), |text| Ok(text.into()))?;
    if !is_encrypted(&vault) {
        return Ok(val);
    }
    marks::note(Marks::SECRET);
    Ok(Val::from_bytes(keyring.decrypt(&vault).map_err(|error| error.context("Unable to decrypt"))?.plaintext))
}
