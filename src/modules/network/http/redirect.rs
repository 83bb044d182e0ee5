//! Which redirects are followed, and what a request leaves behind when it follows one.

use ureq::http::{HeaderName, Method, Response, StatusCode, header::LOCATION};
use url::Url;

use super::Request;
use crate::modules::framework::choices;

pub(super) const MOST_HOPS: usize = 10;

/// A header with one of these in its name is taken to carry a credential.
const SECRET_WORDS: [&str; 9] = ["auth", "cookie", "token", "key", "secret", "pass", "session", "credential", "jwt"];

choices! {
    pub enum Redirects { All = "all", No = "no", None = "none", Safe = "safe", Urllib2 = "urllib2", Yes = "yes" }
}

impl Redirects {
    pub(super) fn target<B>(self, request: &Request, reply: &Response<B>) -> Option<Url> {
        let (status, only_reads) = (reply.status().as_u16(), [Method::GET, Method::HEAD].contains(&request.method));
        let allowed = match self {
            Redirects::All | Redirects::Yes => true,
            Redirects::No | Redirects::None => false,
            Redirects::Safe => only_reads,
            Redirects::Urllib2 => only_reads || (request.method == Method::POST && status <= 303),
        };
        let location = reply.headers().get(LOCATION).filter(|_| allowed && matches!(status, 301..=303 | 307 | 308))?;
        let target = request.url.join(&String::from_utf8_lossy(location.as_bytes())).ok()?;
        // A server must not be able to point at one of the host's files.
        matches!(target.scheme(), "http" | "https").then_some(target)
    }
}

/// The same origin, or the same host moving from HTTP to HTTPS on the usual ports.
pub(super) fn same_party(from: &Url, to: &Url) -> bool {
    let is_upgrade = to.scheme() == "https" && from.host() == to.host() && from.port().or(to.port()).is_none();
    from.origin() == to.origin() || is_upgrade
}

pub(super) fn follow(request: &mut Request, status: StatusCode, target: Url, unredirected: Option<&[String]>) {
    let (status, leaves) = (status.as_u16(), !same_party(&request.url, &target));
    let drops_body = status <= 303;
    let stays_behind = |name: &str| {
        unredirected.unwrap_or_default().iter().any(|listed| listed.eq_ignore_ascii_case(name))
            || (leaves && (name == "host" || SECRET_WORDS.iter().any(|word| name.contains(word))))
            || (drops_body && matches!(name, "content-length" | "content-type" | "transfer-encoding"))
    };
    let dropped: Vec<HeaderName> = request.headers.keys().filter(|name| stays_behind(name.as_str())).cloned().collect();
    for name in dropped {
        request.headers.remove(name);
    }
    if drops_body {
        request.body = None;
        if request.method == Method::POST || (status != 301 && request.method != Method::HEAD) {
            request.method = Method::GET;
        }
    }
    request.url = target;
}
