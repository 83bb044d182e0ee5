//! `url`.

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::{Call, Family, options, texts};
use crate::template::python::number;
use crate::template::python::url::Url;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Dict, Fault, Outcome, Val, fail, fault, limits};

pub const FAMILY: Family = Family { collections: BUILTIN, members: &[("url", url)] };

fn url(mut call: Call) -> Outcome<Vec<Val>> {
    let split_lines = options::flag(&call.options.take("split_lines"), true)?;
    let client = Client::new(call.options)?;
    let mut results = Vec::new();
    for address in texts(&call.terms)? {
        match Val::from_bytes(client.get(address)?) {
            Val::Str(text) if split_lines => results.extend(limits::collect(text.lines().map(Val::from))?),
            content => results.push(content),
        }
    }
    Ok(results)
}

struct Client {
    agent: Agent,
    headers: Vec<(String, String)>,
    authorization: Option<String>,
    /// Otherwise the password is sent only once the server has asked for it.
    authorizes_at_once: bool,
}

impl Client {
    fn new(mut options: Args) -> Outcome<Client> {
        let [user, password, headers, force, at_once] =
            ["username", "password", "headers", "force", "force_basic_auth"].map(|name| options.take(name));
        let headers = headers.or(Dict::default()).expect_dict()?.entries()?;
        let headers = headers.iter().map(|(name, val)| Ok((name.to_text()?.to_string(), val.to_text()?.to_string())));
        let mut headers = headers.collect::<Outcome<Vec<_>>>()?;
        headers.extend(options::flag(&force, false)?.then(|| ("cache-control".into(), "no-cache".into())));
        let password = password.text_or("")?;
        let login =
            user.optional_text()?.map(|user| base64::prelude::BASE64_STANDARD.encode(format!("{user}:{password}")));
        let authorization = login.map(|login| format!("Basic {login}"));
        Ok(Client {
            agent: agent(options)?,
            headers,
            authorization,
            authorizes_at_once: options::flag(&at_once, false)?,
        })
    }

    fn get(&self, address: &str) -> Outcome<Vec<u8>> {
        let attempt = |authorization: Option<&String>| {
            let request =
                self.headers.iter().fold(self.agent.get(address), |request, (name, value)| request.header(name, value));
            authorization.into_iter().fold(request, |request, value| request.header("authorization", value)).call()
        };
        let response = match attempt(self.authorization.as_ref().filter(|_| self.authorizes_at_once)) {
            Err(ureq::Error::StatusCode(401)) if self.authorization.is_some() && !self.authorizes_at_once => {
                attempt(self.authorization.as_ref())
            }
            response => response,
        };
        let netloc = Url::split(address).netloc;
        let shown = address.replacen(netloc, netloc.rsplit('@').next().unwrap_or_default(), 1);
        let content = response.and_then(|mut response| match response.status() {
            status if status.is_redirection() => Err(ureq::Error::StatusCode(status.as_u16())),
            _ => response.body_mut().with_config().limit(limits::current().value_bytes as u64).read_to_vec(),
        });
        match content {
            Ok(content) => Ok(content),
            Err(ureq::Error::StatusCode(status)) => fail!("Received HTTP error for {shown} : HTTP Error {status}"),
            Err(error) => fail!("Failed lookup url for {shown} : {error}"),
        }
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the one TLS backend that we build")]
fn agent(options: Args) -> Outcome<Agent> {
    let [validate, authorities, use_proxy, timeout, name, redirects] =
        options.bind(["validate_certs", "ca_path", "use_proxy", "timeout", "http_agent", "follow_redirects"])?;
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
        .root_certs(roots(&authorities)?)
        .disable_verification(!options::flag(&validate, true)?);
    let patience = number::to_float(&timeout.or(10.0)).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let patience = Some(patience.ok_or_else(|| Fault::new("timeout must be a number of seconds"))?);
    let follows = !matches!(&*redirects.or("urllib2").to_text()?, "none" | "no" | "False");
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(options::flag(&use_proxy, true)?.then(ureq::Proxy::try_from_env).flatten())
        .user_agent(name.text_or("ansible-httpget")?)
        .timeout_connect(patience)
        .timeout_per_read(patience);
    Ok(if follows { config } else { config.max_redirects(0) }.build().new_agent())
}

/// The certificates in a file or a folder, or else the system's.
fn roots(authorities: &Arg) -> Outcome<RootCerts> {
    let found = match authorities.optional_text()?.map(Path::new) {
        Some(folder) if folder.is_dir() => rustls_native_certs::load_certs_from_paths(None, Some(folder)),
        Some(file) => rustls_native_certs::load_certs_from_paths(Some(file), None),
        None => rustls_native_certs::load_native_certs(),
    };
    match found.errors.first().filter(|_| authorities.given().is_some()) {
        Some(error) => Err(fault!("cannot read ca_path: {error}")),
        None => Ok(found.certs.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).into()),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::rc::Rc;

    use crate::data::{Map, Value};
    use crate::template::{Options, Scope, Templar};

    /// Answers only the login `bo:pw`.
    fn serve(listener: TcpListener) {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let status = if head.iter().any(|line| line.ends_with("Basic Ym86cHc=")) { 200 } else { 401 };
            let status = if head.iter().any(|line| line == "moved: 1") { 302 } else { status };
            write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: 5\r\n\r\na\r\nb\n").unwrap();
        }
    }

    #[test]
    fn fetches_lines_and_answers_a_challenge() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        std::thread::spawn(|| serve(listener));
        let scope: Scope = Rc::new(Map::new());
        let ask = |login: &str, options: &str| {
            let expression =
                Value::trusted(format!("q('url', 'http://{login}{address}/', use_proxy=false, {options})"), None);
            Templar::new(Rc::default(), Options::default())
                .evaluate(&expression, &scope)
                .map_or_else(|error| error.message, |found| found.repr())
        };
        assert_eq!(ask("", "username='bo', password='pw'"), "['a', 'b']");
        assert_eq!(ask("bo:pw@", "split_lines=false"), r"['a\r\nb\n']");
        assert!(ask("", "headers={'moved': 1}, follow_redirects='none'").ends_with("HTTP Error 302"));
        assert!(ask("bo:wrong@", "").ends_with(&format!("Received HTTP error for http://{address}/ : HTTP Error 401")));
    }
}
