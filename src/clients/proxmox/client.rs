//! Requests and replies: authentication, both styles of error, and another try for a read that was lost.

use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use hyper::ext::ReasonPhrase;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue};
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value as Json;
use tokio::sync::{Mutex, Semaphore};

use super::login::Credentials;
use super::{Error, Login, Record, Result, tls};
use crate::wire::Fields;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The server closes a connection after five idle seconds, and a write that meets the close cannot be repeated.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// Tickets last two hours.
const TICKET_RENEWAL: Duration = Duration::from_secs(3600);
const READ_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
const MAX_IN_FLIGHT: usize = 32;

pub struct Client {
    http: reqwest::Client,
    login: Login,
    /// A refusal is kept too, so that many hosts do not each try a wrong password.
    ticket: Mutex<Option<(SystemTime, Result<HeaderMap>)>>,
    in_flight: Semaphore,
}

#[derive(Clone)]
pub struct Request {
    method: Method,
    path: String,
    parameters: Vec<(String, String)>,
}

/// Text for one segment of a path, and the form that `sshkeys` takes.
pub fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Request {
    fn new(method: Method, path: impl Into<String>) -> Request {
        Request { method, path: path.into(), parameters: Vec::new() }
    }

    pub fn get(path: impl Into<String>) -> Request {
        Request::new(Method::GET, path)
    }

    pub fn post(path: impl Into<String>) -> Request {
        Request::new(Method::POST, path)
    }

    pub fn put(path: impl Into<String>) -> Request {
        Request::new(Method::PUT, path)
    }

    pub fn delete(path: impl Into<String>) -> Request {
        Request::new(Method::DELETE, path)
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Request {
        self.parameters.push((name.into(), value.to_string()));
        self
    }

    pub fn with_some(self, name: &str, value: Option<impl ToString>) -> Request {
        value.into_iter().fold(self, |request, value| request.with(name, value))
    }
}

/// Without the parameters, which may be secret.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

impl Client {
    /// Reads certificates from disk, and contacts nobody yet.
    pub fn new(login: Login) -> Result<Client> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("runbook/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .timeout(login.timeout);
        let http = tls::configure(builder, &login.trust)?.build().map_err(|error| Error::new(causes(&error)))?;
        Ok(Client { http, login, ticket: Mutex::default(), in_flight: Semaphore::new(MAX_IN_FLIGHT) })
    }

    pub async fn get(&self, path: impl Into<String>) -> Result<Json> {
        self.send(&Request::get(path)).await
    }

    /// The reply's `data`.
    pub async fn send(&self, request: &Request) -> Result<Json> {
        // In a URL these lead to another path, however they are encoded.
        if let Some(name) = request.path.split('/').find(|name| matches!(*name, "." | "..")) {
            return Err(Error::new(format!("'{name}' is not the name of a node or a storage")));
        }
        let mut pauses = READ_PAUSES.into_iter().filter(|_| request.method == Method::GET);
        loop {
            let outcome = self.exchange(request, self.build(request).headers(self.authorization().await?)).await;
            let is_passing = match &outcome {
                Ok(reply) => matches!(reply.status().as_u16(), 502..=504 | 595..=599),
                Err(error) => !error.is_timeout(),
            };
            match pauses.next().filter(|_| is_passing) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return self.read(request, outcome).await,
            }
        }
    }

    pub async fn upload(&self, request: &Request, form: Form, limit: Duration) -> Result<Json> {
        let builder = self.http.post(self.url(request)).headers(self.authorization().await?);
        self.read(request, self.exchange(request, builder.multipart(form).timeout(limit)).await).await
    }

    fn url(&self, request: &Request) -> String {
        format!("{}/api2/json{}", self.login.server, request.path)
    }

    /// The server refuses a body on GET and DELETE.
    fn build(&self, request: &Request) -> RequestBuilder {
        let (method, url, parameters) = (request.method.clone(), self.url(request), request.parameters.iter());
        if matches!(method, Method::GET | Method::DELETE) {
            let query = parameters.map(|(name, value)| format!("{name}={}", segment(value))).join("&");
            return self.http.request(method, if query.is_empty() { url } else { format!("{url}?{query}") });
        }
        let body: Fields = parameters.map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        self.http.request(method, url).header(CONTENT_TYPE, "application/json").body(Json::from(body).to_string())
    }

    async fn exchange(&self, request: &Request, builder: RequestBuilder) -> reqwest::Result<Response> {
        let _permit = self.in_flight.acquire().await;
        let (start, outcome) = (Instant::now(), builder.send().await);
        tracing::debug!("proxmox: {request} took {:.0?}", start.elapsed());
        outcome
    }

    async fn authorization(&self) -> Result<HeaderMap> {
        let (user, password) = match &self.login.credentials {
            Credentials::Token { id, secret } => {
                return secret_headers([(AUTHORIZATION, format!("PVEAPIToken={id}={}", secret.reveal()))]);
            }
            Credentials::Password { user, password } => (user, password),
        };
        let mut ticket = self.ticket.lock().await;
        if let Some((_, known)) = ticket.as_ref().filter(|it| it.0.elapsed().is_ok_and(|age| age < TICKET_RENEWAL)) {
            return known.clone();
        }
        let request = Request::post("/access/ticket").with("username", user).with("password", password.reveal());
        let headers = self.read(&request, self.exchange(&request, self.build(&request)).await).await;
        let headers = headers.and_then(|reply| ticket_headers(&reply));
        if headers.as_ref().map_or_else(Error::is_denied, |_| true) {
            *ticket = Some((SystemTime::now(), headers.clone()));
        }
        headers
    }

    async fn read(&self, request: &Request, outcome: reqwest::Result<Response>) -> Result<Json> {
        let response = outcome.map_err(|error| self.no_answer(request, error))?;
        let status = response.status();
        let phrase = response.extensions().get::<ReasonPhrase>().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let phrase = phrase.as_deref().or(status.canonical_reason()).unwrap_or_default().to_owned();
        let body = response.bytes().await.map_err(|error| self.no_answer(request, error))?;
        let mut body: Json = serde_json::from_slice(&body).unwrap_or_default();
        if !status.is_success() {
            return Err(self.refusal(status.as_u16(), phrase, &body).context(request));
        }
        let strange = || Error::new(format!("{request}: {} does not answer as Proxmox VE does", self.login.server));
        body.get_mut("data").map(Json::take).ok_or_else(strange)
    }

    /// Old servers give the reason only in the status line.
    fn refusal(&self, status: u16, phrase: String, body: &Json) -> Error {
        let reason = body.text("message").unwrap_or(phrase);
        let faults = body["errors"].as_object().into_iter().flatten();
        let faults = faults.map(|(name, why)| format!(" {name}: {}", why.as_str().unwrap_or_default().trim()));
        let (Credentials::Token { id: who, .. } | Credentials::Password { user: who, .. }) = &self.login.credentials;
        let advice = match (status, &self.login.credentials) {
            (401, Credentials::Token { .. }) => format!("; the API token {who} is wrong, expired or revoked"),
            (401, Credentials::Password { .. }) => format!("; the user {who} or the password is wrong"),
            (403, _) => format!("; {who} lacks that privilege"),
            _ => String::new(),
        };
        let message = format!("{status} {}{}{advice}", reason.trim(), faults.format(";"));
        Error { message, status: Some(status) }
    }

    fn no_answer(&self, request: &Request, error: reqwest::Error) -> Error {
        let cause = causes(&error.without_url());
        let advice = if cause.contains("invalid peer certificate") {
            "; give the cluster's /etc/pve/pve-root-ca.pem as ca_path, or its certificate's fingerprint"
        } else {
            ""
        };
        Error::new(format!("{request}: no answer from {}: {cause}{advice}", self.login.server))
    }
}

fn ticket_headers(reply: &Json) -> Result<HeaderMap> {
    if reply.flag("NeedTFA") {
        return Err(Error { message: "the user needs a second factor; use an API token".into(), status: Some(401) });
    }
    let field = |name| reply.text(name).ok_or_else(|| Error::new(format!("the reply to the login has no {name}")));
    secret_headers([
        (COOKIE, format!("PVEAuthCookie={}", field("ticket")?)),
        (HeaderName::from_static("csrfpreventiontoken"), field("CSRFPreventionToken")?),
    ])
}

fn secret_headers<const N: usize>(headers: [(HeaderName, String); N]) -> Result<HeaderMap> {
    let header = |(name, text): (HeaderName, String)| {
        let mut value = HeaderValue::try_from(text).map_err(|_| Error::new("the token holds a control character"))?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    headers.into_iter().map(header).collect()
}

fn causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).join(": ")
}
