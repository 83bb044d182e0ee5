//! Reading URLs, and showing them without their secrets.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::modules::framework::{Failure, Result};

pub(super) fn parse(url: &str) -> Result<Url> {
    let failure = |message: String| Failure::new(message).with("url", without_login(url)).with("status", -1);
    match Url::parse(url) {
        Ok(parsed) if matches!(parsed.scheme(), "http" | "https" | "file") => Ok(parsed),
        Ok(parsed) => Err(failure(format!("{} URLs are not supported; use http, https or file", parsed.scheme()))),
        Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(failure(format!("unknown url type: '{}'", without_login(url))))
        }
        Err(error) => Err(failure(format!("'{}' is not a valid URL: {error}", without_login(url)))),
    }
}

/// The URL as it was written, with stars for a user and password.
pub fn without_login(url: &str) -> String {
    let start = url.find("://").map_or(0, |at| at + 3);
    let authority = url[start..].split(['/', '?', '#']).next().unwrap_or_default();
    let Some((login, _)) = authority.rsplit_once('@') else { return url.into() };
    let stars = if login.contains(':') { "****:****" } else { "****" };
    format!("{}{stars}{}", &url[..start], &url[start + login.len()..])
}

/// The last part of the path, as it was written.
pub fn file_name(url: &str) -> &str {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let name = path.split_once("://").map_or(path, |(_, rest)| rest).rsplit_once('/').map(|(_, name)| name);
    name.filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("index.html")
}

pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}
