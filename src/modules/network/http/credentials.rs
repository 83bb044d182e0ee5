//! Who a request says it is from: Basic and Digest authentication, and `.netrc`.

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::http::{HeaderMap, HeaderValue, header::WWW_AUTHENTICATE};
use url::Url;

use super::response::parameter;
use super::{Options, Request, address, tls};
use crate::compat::shell_words::{self, Comments};
use crate::modules::framework::Environment;
use crate::modules::host::digest::Algorithm;

pub(super) enum Credentials {
    None,
    WhenAsked(Login),
    Always(Login),
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Login {
    user: String,
    password: String,
}

impl Credentials {
    /// Also removes any that are written in the URL.
    pub fn take(environment: &Environment, options: &Options, url: &mut Url) -> Credentials {
        let given = Login {
            user: options.url_username.clone().unwrap_or_default(),
            password: options.url_password.clone().unwrap_or_default(),
        };
        let written = Login {
            user: address::decode(url.username()),
            password: address::decode(url.password().unwrap_or_default()),
        };
        let _ = (url.set_username(""), url.set_password(None));
        match [given, written].into_iter().find(|login| !login.user.is_empty()) {
            Some(login) if options.force_basic_auth => Credentials::Always(login),
            Some(login) => Credentials::WhenAsked(login),
            None if options.use_netrc => {
                let path = environment.get("NETRC").unwrap_or_else(|| environment.expand("~/.netrc"));
                let netrc = std::fs::read_to_string(environment.path(path)).unwrap_or_default();
                from_netrc(&netrc, url.host_str().unwrap_or_default()).map_or(Credentials::None, Credentials::Always)
            }
            None => Credentials::None,
        }
    }

    pub fn unasked(&self) -> Option<HeaderValue> {
        let Credentials::Always(login) = self else { return None };
        login.basic().parse().ok()
    }

    /// The `Authorization` that meets a server's challenge. Digest is preferred, since it does not reveal the password.
    pub fn answer(&self, headers: &HeaderMap, request: &Request) -> Option<HeaderValue> {
        let Credentials::WhenAsked(login) = self else { return None };
        let challenges = || headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok());
        let digest = challenges().find_map(|line| {
            let (_, challenge) = line.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("digest"))?;
            let target = &request.url[url::Position::BeforePath..url::Position::AfterQuery];
            login.digest(challenge, request.method.as_str(), target, &tls::random_token()?)
        });
        let offers_basic =
            challenges().flat_map(|line| line.split([' ', ','])).any(|it| it.eq_ignore_ascii_case("basic"));
        HeaderValue::from_bytes(digest.or_else(|| offers_basic.then(|| login.basic()))?.as_bytes()).ok()
    }
}

impl Login {
    fn basic(&self) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.user, self.password)))
    }

    /// RFC 7616.
    fn digest(&self, challenge: &str, method: &str, target: &str, cnonce: &str) -> Option<String> {
        let field = |name| parameter(challenge, ',', name);
        let (realm, nonce, name) = (field("realm")?, field("nonce")?, field("algorithm").unwrap_or("MD5".into()));
        let algorithm = match &*name.to_uppercase() {
            "MD5" => Algorithm::Md5,
            "SHA" => Algorithm::Sha1,
            "SHA-256" => Algorithm::Sha256,
            _ => return None,
        };
        let hash = |parts: &[&str]| algorithm.of_bytes(parts.join(":").as_bytes());
        let (secret, action) = (hash(&[&self.user, &realm, &self.password]), hash(&[method, target]));
        let (proof, quality) = match field("qop") {
            None => (hash(&[&secret, &nonce, &action]), String::new()),
            Some(_) => (
                hash(&[&secret, &nonce, "00000001", cnonce, "auth", &action]),
                format!(", qop=auth, nc=00000001, cnonce=\"{cnonce}\""),
            ),
        };
        let quoted =
            [("username", &*self.user), ("realm", &realm), ("nonce", &nonce), ("uri", target), ("response", &proof)];
        let opaque = field("opaque");
        let quoted = quoted.into_iter().chain(opaque.as_deref().map(|opaque| ("opaque", opaque)));
        let quoted =
            quoted.map(|(name, value)| format!("{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")));
        Some(format!("Digest {}, algorithm={name}{quality}", quoted.collect::<Vec<_>>().join(", ")))
    }
}

fn from_netrc(text: &str, host: &str) -> Option<Login> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(|line| match line.contains('"') {
        true => shell_words::split(line, Comments::Keep).unwrap_or_default(),
        false => line.split_whitespace().map(String::from).collect(),
    });
    let mut entries: Vec<(Option<String>, Login)> = Vec::new();
    while let Some(word) = words.next() {
        match (word.as_str(), entries.last_mut()) {
            ("machine", _) => entries.push((Some(words.next()?), Login::default())),
            ("default", _) => entries.push((None, Login::default())),
            ("login" | "user", Some((_, login))) => login.user = words.next()?,
            ("password", Some((_, login))) => login.password = words.next()?,
            _ => {}
        }
    }
    entries.retain(|(machine, _)| machine.as_ref().is_none_or(|machine| machine.eq_ignore_ascii_case(host)));
    let (_, login) = entries.into_iter().max_by_key(|(machine, _)| machine.is_some())?;
    (!login.user.is_empty() && !login.password.is_empty()).then_some(login)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_agrees_with_the_example_of_rfc_2617() {
        let login = Login { user: "Mufasa".into(), password: "Circle Of Life".into() };
        let challenge =
            r#"realm="testrealm@host.com", qop="auth,auth-int", nonce="dcd98b7102dd2f0e8b11d0f600bfb0c093""#;
        let answer = login.digest(challenge, "GET", "/dir/index.html", "0a4f113b").unwrap();
        assert!(answer.contains(r#"response="6629fae49393a05397450978507c4ef1""#), "{answer}");
    }

    #[test]
    fn a_machine_wins_over_the_default_in_netrc() {
        let netrc = "# mine\r\ndefault login any password p#1\r\nmachine a.test\r\n login me password \"x y\"";
        let found = |host| from_netrc(netrc, host).map(|login| [login.user, login.password]).unwrap();
        assert_eq!([found("a.test"), found("b.test")], [["me", "x y"], ["any", "p#1"]]);
    }
}
