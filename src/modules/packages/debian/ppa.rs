//! Launchpad's personal package archives.

use serde_json::Value as Json;

use super::key;
use crate::modules::framework::{Context, Failure, Result};
use crate::modules::host::root::Root;
use crate::modules::network::http;
use crate::modules::packages::{configuration::with_mode, openpgp};
use crate::wire::Outcome;

pub struct Ppa<'a> {
    owner: &'a str,
    name: &'a str,
}

impl<'a> Ppa<'a> {
    /// `ppa:owner` or `ppa:owner/name`.
    pub fn parse(repo: &'a str) -> Option<Ppa<'a>> {
        let mut parts = repo.trim().strip_prefix("ppa:")?.split('/');
        let (owner, name) = (parts.next()?, parts.next().unwrap_or("ppa"));
        let is_plain =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
        (is_plain(owner) && is_plain(name)).then_some(Ppa { owner, name })
    }

    pub fn line(&self, codename: &str) -> String {
        format!("deb https://ppa.launchpadcontent.net/{}/{}/ubuntu {codename} main", self.owner, self.name)
    }

    /// Launchpad says which key signs the archive. From the key server we take that key and no other.
    pub fn trust(&self, context: &Context, root: &Root, validate_certs: bool) -> Result<()> {
        let Ppa { owner, name } = self;
        let about =
            http::read(context, &format!("https://api.launchpad.net/1.0/~{owner}/+archive/{name}"), validate_certs)?;
        let about: Json = serde_json::from_slice(&about).unwrap_or_default();
        let fingerprint = about["signing_key_fingerprint"].as_str().and_then(openpgp::key_name);
        let fingerprint =
            fingerprint.ok_or_else(|| Failure::new(format!("Launchpad names no key for ppa:{owner}/{name}")))?;
        if key::trusted(root).iter().any(|key| key.fingerprint == fingerprint) {
            return Ok(());
        }
        let url = format!("https://keyserver.ubuntu.com/pks/lookup?op=get&options=mr&search=0x{fingerprint}");
        let key = http::read(context, &url, validate_certs)?;
        if !openpgp::keys(&key).into_iter().filter(|key| key.is_primary).map(|key| key.fingerprint).eq([&*fingerprint])
        {
            return Err(Failure::new(format!("The key server did not send the key {fingerprint}")));
        }
        let stem = format!("{owner}-ubuntu-{name}").replace(['.', '+'], "_");
        let path = root.path(key::TRUSTED_FOLDER).join(stem + if openpgp::is_armored(&key) { ".asc" } else { ".gpg" });
        Outcome::default().settle(context, &path.into(), Some(&key), &with_mode(Json::from("0644")))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::scratch_system;
    use crate::modules::network::test_server::{self, Server, reply};
    use crate::modules::packages::openpgp::samples::{EXPIRED, FINGERPRINT, KEY};

    #[test]
    fn only_the_key_that_launchpad_names_is_trusted() {
        for (sent, is_trusted) in [(KEY.to_owned(), true), ([KEY, EXPIRED].concat(), false)] {
            let own = rcgen::generate_simple_self_signed(["proxy".into()]).unwrap();
            let tls = test_server::tls()
                .with_no_client_auth()
                .with_single_cert(vec![own.cert.into()], own.signing_key.into());
            let proxy = Server::start_with(Some(tls.unwrap()), move |request| match request.target() {
                "/1.0/~a/+archive/b" => reply(200, &[], json!({"signing_key_fingerprint": FINGERPRINT}).to_string()),
                _ => reply(200, &[], &sent),
            });
            let mut scratch = scratch_system::new();
            scratch.environment.retain(|(name, _)| name != "https_proxy");
            scratch.environment.push(("https_proxy".into(), proxy.url("").replace("https", "http")));
            let args = json!({"repo": "ppa:a/b", "codename": "c", "update_cache": false, "validate_certs": false});
            assert_eq!(scratch.call("apt_repository", args).failed, !is_trusted);
            let files = ["trusted.gpg.d/a-ubuntu-b.asc", "sources.list.d/ppa_a_b_c.list"];
            assert_eq!(files.map(|name| scratch.path("etc/apt").join(name).exists()), [is_trusted; 2]);
            assert_eq!(proxy.requests().len(), 2);
        }
    }
}
