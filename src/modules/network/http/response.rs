//! A server's answer, read as it arrives.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use ureq::http::{self, HeaderMap, StatusCode, header};
use url::Url;

use super::address;
use crate::modules::framework::{Cancellation, Explain, Failure, Result, os_error};

/// The most that is read into memory.
const CONTENT_LIMIT: u64 = 64 << 20;

pub struct Response<'a> {
    /// Where it came from in the end.
    pub url: Url,
    pub redirected: bool,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub cookies: Vec<(String, String)>,
    body: Box<dyn Read>,
    cancellation: &'a Cancellation,
}

impl<'a> Response<'a> {
    pub(super) fn new(
        mut url: Url,
        redirected: bool,
        reply: http::Response<ureq::Body>,
        cookies: Vec<(String, String)>,
        cancellation: &'a Cancellation,
    ) -> Response<'a> {
        let _ = (url.set_username(""), url.set_password(None));
        let (http::response::Parts { status, headers, .. }, body) = reply.into_parts();
        Response { url, redirected, status, headers, cookies, body: Box::new(body.into_reader()), cancellation }
    }

    pub(super) fn of_file(url: Url, cancellation: &'a Cancellation) -> io::Result<Response<'a>> {
        let file = File::open(url.to_file_path().map_err(|()| io::Error::other("file not on local host"))?)?;
        let headers = HeaderMap::from_iter([(header::CONTENT_LENGTH, file.metadata()?.len().into())]);
        let (status, body) = (StatusCode::OK, Box::new(file));
        Ok(Response { url, redirected: false, status, headers, cookies: Vec::new(), body, cancellation })
    }

    pub(super) fn decompressed(self) -> Response<'a> {
        if !self.header("content-encoding").is_some_and(|encoding| encoding.eq_ignore_ascii_case("gzip")) {
            return self;
        }
        let mut body = BufReader::new(self.body);
        // The answer to a HEAD names an encoding too, and has nothing to decode.
        let is_empty = body.fill_buf().is_ok_and(<[u8]>::is_empty);
        Response { body: if is_empty { Box::new(body) } else { Box::new(MultiGzDecoder::new(body)) }, ..self }
    }

    /// All the values of a header, joined.
    pub fn header(&self, name: &str) -> Option<String> {
        let values: Vec<_> =
            self.headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    /// The character set that `Content-Type` names.
    pub fn charset(&self) -> Option<String> {
        parameter(&self.header("content-type")?, ';', "charset")
    }

    /// The `msg` of a module's result.
    pub fn summary(&self) -> String {
        if self.status.is_success() {
            return format!("OK ({} bytes)", self.header("content-length").as_deref().unwrap_or("unknown"));
        }
        format!("HTTP Error {}: {}", self.status.as_u16(), self.status.canonical_reason().unwrap_or_default())
    }

    /// What to call the content in a folder. A server cannot name anything outside it.
    pub fn file_name(&self) -> String {
        let offered = self.header("content-disposition").and_then(|disposition| {
            let encoded = parameter(&disposition, ';', "filename*");
            let decoded = || Some(address::decode(encoded?.splitn(3, '\'').nth(2)?));
            parameter(&disposition, ';', "filename").or_else(decoded)
        });
        let offered = offered.as_deref().and_then(|name| name.rsplit('/').next());
        offered.filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or(address::file_name(self.url.as_str())).into()
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        let length = self.by_ref().take(CONTENT_LIMIT + 1).read_to_end(&mut content).could_not("read", &self.url)?;
        if length as u64 > CONTENT_LIMIT {
            let limit = CONTENT_LIMIT >> 20;
            return Err(Failure::new(format!("{} sent more than {limit} MiB; save it with get_url", self.url)));
        }
        Ok(content)
    }
}

impl Read for Response<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancellation.is_cancelled() { Err(io::Error::other("cancelled")) } else { self.body.read(buffer) }
    }
}

/// Why there was no answer, in the words that playbooks look for.
pub fn describe(error: &io::Error) -> String {
    let is_certificate =
        matches!(error.get_ref().and_then(|it| it.downcast_ref()), Some(rustls::Error::InvalidCertificate(_)));
    let label = if is_certificate { "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: " } else { "" };
    format!("Request failed: <urlopen error {label}{}>", os_error(error))
}

/// One of the `name=value` or `name="value"` parts of a header.
pub(super) fn parameter(header: &str, separator: char, name: &str) -> Option<String> {
    let (mut parts, mut quoted, mut chars) = (vec![String::new()], false, header.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            '\\' if quoted => parts.last_mut()?.extend(chars.next()),
            _ if c == separator && !quoted => parts.push(String::new()),
            _ => parts.last_mut()?.push(c),
        }
    }
    let mut pairs = parts.iter().filter_map(|part| part.split_once('='));
    pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().into())
}
