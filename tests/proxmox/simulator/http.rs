//! HTTP/1.1 as pveproxy speaks it: the error is the reason phrase, and any error closes the connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value as Json, json};

use super::Cluster;

pub type Parameters = BTreeMap<String, String>;
pub type Reply<T = Json> = Result<T, Refusal>;

#[derive(Clone, Default)]
pub struct Request {
    pub method: String,
    /// Decoded, and without `/api2/json`.
    pub segments: Vec<String>,
    pub parameters: Parameters,
    pub headers: BTreeMap<String, String>,
    pub upload: Vec<u8>,
    /// Why the server cannot take it.
    pub flaw: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    errors: Option<Json>,
}

pub enum Answer {
    Reply(Reply),
    HangUp,
    Silence,
}

pub fn refuse<T>(status: u16, message: impl Into<String>) -> Reply<T> {
    Err(Refusal { status, message: message.into(), errors: None })
}

pub fn fail<T>(message: impl Into<String>) -> Reply<T> {
    refuse(500, message)
}

pub fn invalid<T>(parameter: &str, why: impl Into<String>) -> Reply<T> {
    let errors = Some(json!({parameter: why.into()}));
    Err(Refusal { status: 400, message: "Parameter verification failed.".into(), errors })
}

impl Request {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }

    pub fn need(&self, name: &str) -> Reply<&str> {
        self.get(name).map_or_else(|| invalid(name, "property is missing and it is not optional"), Ok)
    }

    pub fn number(&self, name: &str) -> Reply<u64> {
        self.need(name)?.parse().or_else(|_| invalid(name, "type check ('integer') failed"))
    }

    pub fn line(&self) -> String {
        format!("{} /{}", self.method, self.segments.join("/"))
    }

    pub fn is_write(&self) -> bool {
        self.method != "GET" && self.segments[0] != "access"
    }
}

pub fn serve(socket: TcpStream, tls: Arc<ServerConfig>, cluster: &Mutex<Cluster>) -> io::Result<()> {
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, socket));
    loop {
        let request = read(&mut stream)?;
        let (answer, is_old) = cluster.lock().map(|mut it| (it.answer(&request), it.is_version_8)).unwrap();
        let (status, phrase, body) = match answer {
            Answer::HangUp => return Ok(()),
            Answer::Silence => return io::copy(&mut stream, &mut io::sink()).map(drop),
            Answer::Reply(Ok(data)) => (200, "OK".into(), json!({"data": data}).to_string()),
            Answer::Reply(Err(Refusal { status: 401, message, .. })) => (401, message, String::new()),
            Answer::Reply(Err(Refusal { status, message, errors })) => {
                let mut body = json!({"data": null});
                errors.into_iter().for_each(|errors| body["errors"] = errors);
                (!is_old).then(|| body["message"] = format!("{message}\n").into());
                (status, message, body.to_string())
            }
        };
        let connection = if status < 400 { "Keep-Alive" } else { "close" };
        let head = format!("HTTP/1.1 {status} {phrase}\r\nConnection: {connection}\r\nContent-Length: {}", body.len());
        stream.get_mut().write_all(format!("{head}\r\nContent-Type: application/json\r\n\r\n{body}").as_bytes())?;
        stream.get_mut().flush()?;
        if status >= 400 {
            return Ok(());
        }
    }
}

fn read(stream: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |it: &httparse::Header| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into_owned());
    let mut request = Request {
        method: parsed.method.unwrap_or_default().into(),
        segments: path.strip_prefix("/api2/json/").unwrap_or_default().split('/').map(decode).collect(),
        parameters: form(query),
        headers: parsed.headers.iter().map(header).collect(),
        ..Request::default()
    };
    let mut body = Vec::new();
    let length = request.headers.get("content-length").and_then(|length| length.parse().ok());
    stream.take(length.unwrap_or_default()).read_to_end(&mut body)?;
    request.flaw = take_body(&mut request, &body).err();
    Ok(request)
}

fn take_body(request: &mut Request, body: &[u8]) -> Result<(), &'static str> {
    let kind = request.headers.get("content-type").cloned().unwrap_or_default();
    if request.headers.contains_key("transfer-encoding") {
        return Err("chunked transfer encoding not supported");
    } else if !body.is_empty() && matches!(&*request.method, "GET" | "DELETE") {
        return Err("Unexpected content for method");
    } else if let Some((_, boundary)) = kind.split_once("boundary=") {
        return multipart(request, body, boundary).ok_or("upload failed");
    } else if kind.starts_with("application/json") {
        let fields: BTreeMap<String, Json> = serde_json::from_slice(body).or(Err("malformed JSON string"))?;
        let text = |value: Json| match value {
            Json::String(text) => text,
            Json::Bool(truth) => u8::from(truth).to_string(),
            other => other.to_string(),
        };
        request.parameters.extend(fields.into_iter().map(|(name, value)| (name, text(value))));
    } else {
        request.parameters.extend(form(&String::from_utf8_lossy(body)));
    }
    Ok(())
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

/// A raw `;` ends a pair, and a second raw `=` ends its value.
fn form(text: &str) -> Parameters {
    let pair = |pair: &str| {
        let mut parts = pair.split('=').map(|part| decode(&part.replace('+', " ")));
        Some((parts.next()?, parts.next()?))
    };
    text.split(['&', ';']).filter_map(pair).collect()
}

/// The parts must come in one order, with the file last.
fn multipart(request: &mut Request, body: &[u8], boundary: &str) -> Option<()> {
    let bytes: String = body.iter().map(|&byte| char::from(byte)).collect();
    let mut order = ["content", "checksum-algorithm", "checksum", "filename"].into_iter();
    for part in bytes.split(&format!("--{boundary}")).filter(|part| part.starts_with("\r\n")) {
        let (head, content) = part.strip_suffix("\r\n")?.split_once("\r\n\r\n")?;
        let quoted = |name: &str| head.split_once(&format!(" {name}=\""))?.1.split('"').next();
        let name = order.find(|name| quoted("name") == Some(name))?;
        request.parameters.insert(name.into(), quoted("filename").unwrap_or(content).into());
        request.upload = content.chars().map(|c| c as u8).collect();
    }
    request.parameters.contains_key("filename").then_some(())
}
