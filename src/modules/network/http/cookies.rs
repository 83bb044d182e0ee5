//! The cookies that one request collects along its redirects. Each goes back only to the party that set it.

use ureq::http::{HeaderMap, HeaderValue, header::SET_COOKIE};
use url::Url;

use super::redirect::same_party;

#[derive(Default)]
pub(super) struct Cookies(Vec<Cookie>);

struct Cookie {
    setter: Url,
    name: String,
    value: String,
}

impl Cookies {
    pub fn keep(&mut self, url: &Url, headers: &HeaderMap) {
        for line in headers.get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok()) {
            let mut parts = line.split(';').map(str::trim);
            let Some((name, value)) = parts.next().and_then(|pair| pair.split_once('=')) else { continue };
            self.0.retain(|old| old.name != name || !same_party(&old.setter, url));
            if !parts.any(|part| part.eq_ignore_ascii_case("max-age=0")) {
                self.0.push(Cookie { setter: url.clone(), name: name.into(), value: value.into() });
            }
        }
    }

    pub fn header_for(&self, url: &Url) -> Option<HeaderValue> {
        let own = self.0.iter().filter(|cookie| same_party(&cookie.setter, url));
        let pairs: Vec<_> = own.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
        pairs.join("; ").parse().ok().filter(|_| !pairs.is_empty())
    }

    pub fn into_pairs(self) -> Vec<(String, String)> {
        self.0.into_iter().map(|cookie| (cookie.name, cookie.value)).collect()
    }
}
