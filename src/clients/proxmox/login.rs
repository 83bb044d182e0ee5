//! Where a cluster is and how to log in to it, from parameters and `PROXMOX_*` variables.

use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use super::{Error, Result};
use crate::compat::boolean;
use crate::data::path;
use crate::modules::framework::parameters;
use crate::transport::Password;

const DEFAULT_PORT: u16 = 8006;
/// Longer than the 30 s after which a node gives up on forwarding a request, so that its explanation arrives.
const DEFAULT_TIMEOUT: u32 = 40;

parameters! {
    pub struct LoginArgs {
        /// Any node, as `HOST`, `HOST:PORT` or a URL. Otherwise `PROXMOX_HOST` or `PROXMOX_URL`.
        api_host: Option<String>,
        /// The port, unless `api_host` has one. Otherwise `PROXMOX_PORT`, or 8006.
        api_port: Option<String>,
        /// The user, as `NAME@REALM`. Otherwise `PROXMOX_USER`.
        api_user: Option<String>,
        /// The user's password. Otherwise `PROXMOX_PASSWORD`.
        api_password: Option<String>,
        /// An API token's name, or `NAME@REALM!TOKEN`. Otherwise `PROXMOX_TOKEN_ID`.
        api_token_id: Option<String>,
        /// The token's secret. Otherwise `PROXMOX_TOKEN_SECRET`.
        api_token_secret: Option<String>,
        /// The seconds that one request may take. Otherwise `PROXMOX_API_TIMEOUT`, or 40.
        api_timeout: Option<String>,
        /// Whether the server's certificate is verified. Otherwise `PROXMOX_VALIDATE_CERTS`, or true.
        validate_certs: Option<bool>,
        /// A PEM file of authorities to trust instead of the system's. Otherwise `PROXMOX_CA_PATH`.
        ca_path: Option<String>,
        /// The SHA-256 fingerprint of the one certificate to accept. Otherwise `PROXMOX_FINGERPRINT`.
        fingerprint: Option<String>,
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    /// `https://HOST:PORT`, and the path under which a reverse proxy serves PVE, if any.
    pub server: String,
    pub(super) credentials: Credentials,
    pub(super) trust: Trust,
    pub(super) timeout: Duration,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Credentials {
    Token { id: String, secret: Password },
    Password { user: String, password: Password },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Trust {
    System,
    Authorities(PathBuf),
    Fingerprint([u8; 32]),
    Anyone,
}

/// A parameter, or else its variable. Empty counts as unset.
struct Fallback<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Fallback<'_> {
    fn get(&self, given: &Option<String>, variable: &str) -> Option<String> {
        let filled = |text: &String| !text.is_empty();
        given.clone().filter(filled).or_else(|| self.0(&format!("PROXMOX_{variable}")).filter(filled))
    }

    fn parsed<T>(&self, given: &Option<String>, variable: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
        let invalid = |text| Error::new(format!("'{text}' is not a valid {}", variable.to_lowercase()));
        self.get(given, variable).map(|text| parse(text.trim()).ok_or_else(|| invalid(text))).transpose()
    }
}

impl LoginArgs {
    pub fn resolve(&self, variable: &dyn Fn(&str) -> Option<String>) -> Result<Login> {
        let fallback = Fallback(variable);
        let host = fallback.get(&self.api_host, "HOST").or_else(|| fallback.get(&None, "URL"));
        let host = host.ok_or_else(|| Error::new("no Proxmox server is named: set api_host or PROXMOX_HOST"))?;
        let port = fallback.parsed(&self.api_port, "PORT", |port| port.parse().ok())?;
        let seconds = fallback.parsed(&self.api_timeout, "API_TIMEOUT", |it| it.parse().ok().filter(|it| *it > 0))?;
        Ok(Login {
            server: server(host.trim(), port)?,
            credentials: self.credentials(&fallback)?,
            trust: self.trust(&fallback)?,
            timeout: Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT).into()),
        })
    }

    /// A parameter wins over a variable, and then a token over a password.
    fn credentials(&self, fallback: &Fallback) -> Result<Credentials> {
        let is_given = |parameter: &Option<String>| parameter.as_ref().is_some_and(|text| !text.is_empty());
        let wants_password = is_given(&self.api_password) && !is_given(&self.api_token_secret);
        let user = || fallback.get(&self.api_user, "USER").ok_or_else(|| Error::new("set api_user or PROXMOX_USER"));
        if let Some(secret) = fallback.get(&self.api_token_secret, "TOKEN_SECRET").filter(|_| !wants_password) {
            let id = fallback.get(&self.api_token_id, "TOKEN_ID");
            let id = id.ok_or_else(|| Error::new("a token's secret needs api_token_id or PROXMOX_TOKEN_ID"))?;
            if id.contains('=') {
                return Err(Error::new("the token's id ends before the '='; what follows is api_token_secret"));
            }
            let id = if id.contains('!') { id.trim().into() } else { format!("{}!{}", user()?.trim(), id.trim()) };
            return Ok(Credentials::Token { id, secret: Password::new(secret.trim()) });
        }
        let advice = "no credentials for Proxmox: set api_token_id and api_token_secret, or api_password, \
                      or PROXMOX_TOKEN_ID and PROXMOX_TOKEN_SECRET, or PROXMOX_PASSWORD";
        let password = fallback.get(&self.api_password, "PASSWORD").ok_or_else(|| Error::new(advice))?;
        Ok(Credentials::Password { user: user()?, password: Password::new(password) })
    }

    /// A pinned certificate is checked even where `validate_certs` is off.
    fn trust(&self, fallback: &Fallback) -> Result<Trust> {
        let digest = |text: &str| hex::decode(text.replace(':', "")).ok()?.try_into().ok();
        if let Some(fingerprint) = fallback.parsed(&self.fingerprint, "FINGERPRINT", digest)? {
            return Ok(Trust::Fingerprint(fingerprint));
        }
        let validate = self.validate_certs.map(|validate| validate.to_string());
        if fallback.parsed(&validate, "VALIDATE_CERTS", boolean::parse)? == Some(false) {
            return Ok(Trust::Anyone);
        }
        let file = fallback.get(&self.ca_path, "CA_PATH");
        Ok(file.map_or(Trust::System, |file| Trust::Authorities(path::absolute(&file))))
    }
}

/// PVE speaks only HTTPS and redirects plain requests, so `http://` is read as `https://`.
fn server(host: &str, port: Option<u16>) -> Result<String> {
    let invalid = |why: &str| Error::new(format!("the Proxmox server's address is not valid: {why}"));
    let (place, usual_port) = match host.split_once("://") {
        Some(("http" | "https", place)) => (place.into(), 443),
        Some(_) => return Err(invalid("it must start with https://")),
        None if host.parse::<std::net::Ipv6Addr>().is_ok() => (format!("[{host}]"), DEFAULT_PORT),
        None => (host.to_owned(), DEFAULT_PORT),
    };
    // Under a scheme that it does not know, the parser keeps a port of 443.
    let url = Url::parse(&format!("pve://{place}")).map_err(|error| invalid(&error.to_string()))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("credentials belong in their own parameters"));
    }
    let name = url.host_str().ok_or_else(|| invalid("it names no host"))?;
    let prefix = url.path().trim_end_matches('/').trim_end_matches("/api2/json");
    Ok(format!("https://{name}:{}{prefix}", url.port().or(port).unwrap_or(usual_port)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_of_address() {
        for (host, port, expected) in [
            ("pve.example", None, "https://pve.example:8006"),
            ("pve.example", Some(443), "https://pve.example:443"),
            ("pve.example:443", Some(1), "https://pve.example:443"),
            ("::1", None, "https://[::1]:8006"),
            ("https://pve.example:8006/api2/json/", None, "https://pve.example:8006"),
            ("http://pve.example/lab", None, "https://pve.example:443/lab"),
        ] {
            assert_eq!(server(host, port).unwrap(), expected);
        }
        for host in ["ftp://pve.example", "https://root:hunter2@pve.example", "pve.example:x", "https://"] {
            assert!(!server(host, None).unwrap_err().mentions("hunter2"));
        }
    }
}
