//! The proxy that a call's environment names for a URL.

use std::io;

use ureq::{Proxy, ProxyProtocol};
use url::Url;

use super::address;
use crate::modules::framework::Environment;

pub(super) fn choose(environment: &Environment, url: &Url) -> io::Result<Option<Proxy>> {
    let variable = |name: &str| environment.get(name).or_else(|| environment.get(&name.to_uppercase()));
    let name = format!("{}_proxy", url.scheme());
    let setting =
        variable(&name).filter(|it| !it.is_empty() && !is_exempt(url, &variable("no_proxy").unwrap_or_default()));
    let Some(setting) = setting else { return Ok(None) };
    // The setting may hold a password, so it is not repeated.
    let unusable = || io::Error::other(format!("{name} is not the URL of an HTTP or HTTPS proxy"));
    let scheme = if setting.contains("://") { "" } else { "http://" };
    let proxy = Url::parse(&format!("{scheme}{setting}")).map_err(|_| unusable())?;
    let protocol = match proxy.scheme() {
        "http" => ProxyProtocol::Http,
        "https" => ProxyProtocol::Https,
        _ => return Err(unusable()),
    };
    let (host, port) = proxy.host_str().zip(proxy.port_or_known_default()).ok_or_else(unusable)?;
    let mut builder = Proxy::builder(protocol).host(host).port(port);
    if !proxy.username().is_empty() {
        let password = address::decode(proxy.password().unwrap_or_default());
        builder = builder.username(&address::decode(proxy.username())).password(&password);
    }
    builder.build().map(Some).map_err(|_| unusable())
}

/// Python's reading of `no_proxy`: names and their subdomains, with or without a port, or a lone `*`.
fn is_exempt(url: &Url, exemptions: &str) -> bool {
    let forms = [url.host_str().unwrap_or_default(), &url[url::Position::BeforeHost..url::Position::AfterPort]];
    let covers =
        |domain: &str, host: &str| host.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'));
    let domains = exemptions.split(',').map(|domain| domain.trim().trim_start_matches('.').to_lowercase());
    exemptions == "*"
        || domains.filter(|it| !it.is_empty()).any(|domain| forms.iter().any(|host| covers(&domain, host)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_whole_labels() {
        let url = Url::parse("http://www.example.test:81/").unwrap();
        let cases = [
            ("*", true),
            ("a, .Example.test", true),
            ("example.test:81", true),
            ("example.test:80", false),
            ("ample.test", false),
            ("", false),
        ];
        for (exemptions, expected) in cases {
            assert_eq!(is_exempt(&url, exemptions), expected, "{exemptions}");
        }
    }
}
