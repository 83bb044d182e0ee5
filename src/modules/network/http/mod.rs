//! The one HTTP client of the host's modules. It follows redirects itself, to keep credentials with their origin.

mod address;
mod cookies;
mod credentials;
mod dial;
mod options;
mod proxy;
mod redirect;
mod response;
#[cfg(test)]
mod tests;
mod tls;

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::time::Duration;

use ureq::http::header::{AUTHORIZATION, CONTENT_LENGTH, COOKIE, HeaderName, HeaderValue};
use ureq::http::{self, HeaderMap, Method, StatusCode};
use ureq::unversioned::transport::{ConnectProxyConnector, Connector};
use ureq::{Agent, SendBody};
use url::Url;

pub use address::{file_name, without_login};
pub(super) use dial::connect;
pub use options::Options;
pub use redirect::Redirects;
pub use response::{Response, describe};
pub use tls::provider;
pub(super) use tls::random_token;

use crate::modules::framework::{Context, Explain, Failure, HostPath, Result, python_str};
use crate::modules::host::{digest, upload::Upload};
use cookies::Cookies;
use credentials::Credentials;

pub struct Client<'a> {
    context: &'a Context<'a>,
    options: &'a Options,
    /// For connecting, and for each silence after that.
    timeout: Duration,
    pub redirects: Redirects,
    pub ca_path: Option<&'a Path>,
    pub unix_socket: Option<&'a Path>,
}

pub struct Request {
    pub method: Method,
    pub body: Option<Body>,
    url: Url,
    headers: HeaderMap,
}

pub enum Body {
    Bytes(Vec<u8>),
    File(File),
}

impl Request {
    /// Sets a header that the user has not.
    pub fn suggest(&mut self, name: HeaderName, value: &str) -> Result<()> {
        if self.headers.contains_key(&name) { Ok(()) } else { self.set(name.as_str(), value) }
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok());
        let (name, value) = header.ok_or_else(|| Failure::new(format!("Invalid header {name:?}")))?;
        self.headers.insert(name, value);
        Ok(())
    }

    /// Asks for the content only if it is newer than this file, or with `force` from behind any cache.
    pub fn refresh(&mut self, file: &Path, force: bool) -> Result<()> {
        if force {
            return self.suggest(http::header::CACHE_CONTROL, "no-cache");
        }
        let modified = file.metadata().ok().filter(|it| it.is_file()).and_then(|it| it.modified().ok());
        let Some(modified) = modified.and_then(|time| jiff::Timestamp::try_from(time).ok()) else { return Ok(()) };
        self.suggest(http::header::IF_MODIFIED_SINCE, &modified.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string())
    }
}

impl<'a> Client<'a> {
    pub fn new(context: &'a Context<'a>, options: &'a Options, seconds: i64) -> Result<Client<'a>> {
        if options.use_gssapi {
            return Err(Failure::new("use_gssapi is not supported; run curl --negotiate with the command module"));
        }
        let timeout = Duration::from_secs(seconds.max(1).unsigned_abs());
        Ok(Client { context, options, timeout, redirects: Redirects::Urllib2, ca_path: None, unix_socket: None })
    }

    /// A GET with the user's headers.
    pub fn request(&self, url: &str) -> Result<Request> {
        let mut request =
            Request { method: Method::GET, body: None, url: address::parse(url)?, headers: HeaderMap::new() };
        request.set("user-agent", &self.options.http_agent)?;
        request.set("accept-encoding", "identity")?;
        for (name, value) in self.options.headers.iter().flatten() {
            request.set(name, &python_str(value))?;
        }
        Ok(request)
    }

    /// The last answer, whatever its status. An error means that there was none.
    pub fn send(&self, mut request: Request) -> io::Result<Response<'a>> {
        let cancellation = self.context.controller.cancellation();
        if request.url.scheme() == "file" {
            return Response::of_file(request.url, cancellation);
        }
        let credentials = Credentials::take(&self.context.environment, self.options, &mut request.url);
        if let Some(unasked) = credentials.unasked() {
            request.headers.insert(AUTHORIZATION, unasked);
        }
        let (home, mut cookies, mut hops) = (request.url.clone(), Cookies::default(), 0);
        loop {
            let at_home = redirect::same_party(&home, &request.url);
            let mut reply = self.exchange(&request, &cookies, at_home, None)?;
            if at_home
                && reply.status() == StatusCode::UNAUTHORIZED
                && let Some(answer) = credentials.answer(reply.headers(), &request)
            {
                cookies.keep(&request.url, reply.headers());
                reply = self.exchange(&request, &cookies, at_home, Some(answer))?;
            }
            cookies.keep(&request.url, reply.headers());
            let next = self.redirects.target(&request, &reply).filter(|_| hops < redirect::MOST_HOPS);
            let Some(next) = next else {
                let response = Response::new(request.url, hops > 0, reply, cookies.into_pairs(), cancellation);
                return Ok(if self.options.decompress { response.decompressed() } else { response });
            };
            redirect::follow(&mut request, reply.status(), next, self.options.unredirected_headers.as_deref());
            hops += 1;
        }
    }

    fn exchange(
        &self,
        request: &Request,
        cookies: &Cookies,
        at_home: bool,
        authorization: Option<HeaderValue>,
    ) -> io::Result<http::Response<ureq::Body>> {
        let agent = self.agent(&request.url, at_home)?;
        let target = &request.url[..url::Position::AfterQuery];
        let mut head =
            http::Request::builder().method(&request.method).uri(target).body(()).map_err(io::Error::other)?;
        let headers = head.headers_mut();
        *headers = request.headers.clone();
        headers.extend(authorization.map(|value| (AUTHORIZATION, value)));
        if let Some(cookie) = cookies.header_for(&request.url) {
            headers.entry(COOKIE).or_insert(cookie);
        }
        let reply = match &request.body {
            Some(Body::Bytes(bytes)) => agent.run(head.map(|()| bytes)),
            Some(Body::File(file)) => {
                let mut file = file;
                file.rewind()?;
                headers.insert(CONTENT_LENGTH, file.metadata()?.len().into());
                agent.run(head.map(|()| SendBody::from_reader(&mut file)))
            }
            None if [Method::POST, Method::PUT, Method::PATCH].contains(&request.method) => {
                agent.run(head.map(|()| ""))
            }
            None => agent.run(head),
        };
        reply.map_err(ureq::Error::into_io)
    }

    fn agent(&self, url: &Url, at_home: bool) -> io::Result<Agent> {
        let environment = &self.context.environment;
        let may_use_proxy = self.options.use_proxy && self.unix_socket.is_none();
        let proxy = if may_use_proxy { proxy::choose(environment, url)? } else { None };
        let is_secure =
            url.scheme() == "https" || proxy.as_ref().is_some_and(|it| it.protocol() == ureq::ProxyProtocol::Https);
        let tls = is_secure.then(|| tls::configure(environment, self.options, self.ca_path, at_home)).transpose()?;
        let dialer = dial::Dialer { timeout: self.timeout, unix_socket: self.unix_socket.map(Path::to_path_buf) };
        let config = Agent::config_builder()
            .proxy(proxy)
            .max_redirects(0)
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .accept(ureq::config::AutoHeaderValue::None);
        let connector = ().chain(ConnectProxyConnector::default()).chain(dialer).chain(tls::Securer(tls));
        Ok(Agent::with_parts(config.build(), connector, dial::ResolvedWhenDialled))
    }

    /// The content of a URL that must answer with 200.
    pub fn get(&self, url: &str) -> Result<Response<'a>> {
        let failure = |reason| Failure::new(format!("Failed to download {}: {reason}", without_login(url)));
        let response = self.send(self.request(url)?).map_err(|error| failure(describe(&error)))?;
        if response.status == StatusCode::OK { Ok(response) } else { Err(failure(response.summary())) }
    }
}

const DOWNLOAD_TIMEOUT: i64 = 10;

/// Something small, such as a key.
pub fn read(context: &Context, url: &str, validate_certs: bool) -> Result<Vec<u8>> {
    Client::new(context, &Options::plain(validate_certs)?, DOWNLOAD_TIMEOUT)?.get(url)?.bytes()
}

/// Something that a program will read, in a file that lasts as long as the `Upload`.
pub fn download(context: &Context, url: &str, name: &str, validate_certs: bool) -> Result<(HostPath, Upload)> {
    let (options, upload) = (Options::plain(validate_certs)?, Upload::prepare(name)?);
    let response = Client::new(context, &options, DOWNLOAD_TIMEOUT)?.get(url)?;
    let poured = File::create(upload.path()).and_then(|mut file| digest::pour(response, &mut file));
    poured.could_not("download", without_login(url))?;
    Ok((upload.path(), upload))
}
