//! What a `uri` request carries.

use std::fs::File;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;
use ureq::http::header::CONTENT_TYPE;

use crate::modules::framework::{
    Context, Explain, Failure, HostPath, Result, at_most_one, choices, parameters, python_str,
};
use crate::modules::host::upload::Upload;
use crate::modules::network::http::{self, Body, Request};

choices! {
    pub enum Format { Form = "form-urlencoded", Json = "json", Raw = "raw", Multipart = "form-multipart" }
}

parameters! {
    pub struct Content {
        /// Text to send as it is, or data to encode as `body_format` says.
        body: Option<Json>,
        /// How `body` is encoded. It also sets `Content-Type`.
        body_format: Format = "raw",
        /// A file to send instead of `body`, looked for in `files/` too.
        src: Option<HostPath>,
        /// Whether `src` and the files of a multipart body are on the host.
        remote_src: bool = "false",
    }
}

/// The types of the files that are commonly uploaded, by extension.
const MEDIA_TYPES: [(&str, &str); 11] = [
    ("txt", "text/plain"),
    ("html", "text/html"),
    ("csv", "text/csv"),
    ("xml", "application/xml"),
    ("json", "application/json"),
    ("pdf", "application/pdf"),
    ("zip", "application/zip"),
    ("tar", "application/x-tar"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("gif", "image/gif"),
];

impl Content {
    /// The controller's files that the call needs as payloads, in order.
    pub fn uploads(&self) -> Vec<&str> {
        match &self.src {
            _ if self.remote_src => Vec::new(),
            Some(src) => vec![src.as_str()],
            None if self.body_format == Format::Multipart => {
                self.parts().into_iter().filter_map(|(_, part)| file_of(part)).collect()
            }
            None => Vec::new(),
        }
    }

    pub(super) fn attach(&self, context: &Context, request: &mut Request) -> Result<()> {
        at_most_one(&[("body", self.body.is_some()), ("src", self.src.is_some())])?;
        let text = |text: String| Some(Body::Bytes(text.into()));
        request.body = match (&self.src, &self.body, self.body_format) {
            (Some(src), ..) => Some(Body::File(self.open(context, src)?)),
            (_, _, Format::Multipart) => Some(Body::Bytes(self.multipart(context, request)?)),
            (_, Some(Json::String(written)), _) => text(written.clone()),
            (_, None, Format::Json) => text(json(&Json::Null)),
            (_, None, _) => None,
            (_, Some(data), Format::Json) => text(json(data)),
            (_, Some(data), Format::Form) => text(form(data)?),
            (_, Some(Json::Object(_) | Json::Array(_)), Format::Raw) => {
                return Err(Failure::new("body is not text; set body_format to json or form-urlencoded"));
            }
            (_, Some(scalar), Format::Raw) => text(python_str(scalar)),
        };
        match self.body_format {
            Format::Json => request.suggest(CONTENT_TYPE, "application/json"),
            Format::Raw | Format::Multipart if request.body.is_none() => Ok(()),
            _ => request.suggest(CONTENT_TYPE, "application/x-www-form-urlencoded"),
        }
    }

    fn open(&self, context: &Context, src: &HostPath) -> Result<File> {
        let upload = (!self.remote_src).then(|| Upload::receive(context, "body")).transpose()?;
        let opened = File::open(upload.as_ref().map_or_else(|| src.clone(), Upload::path));
        opened.map_err(|_| Failure::new(format!("Unable to open source file {src}")))
    }

    fn parts(&self) -> Vec<(&String, &Json)> {
        let mut parts: Vec<_> = self.body.iter().filter_map(Json::as_object).flatten().collect();
        parts.sort_by_key(|(name, _)| *name);
        parts
    }

    fn multipart(&self, context: &Context, request: &mut Request) -> Result<Vec<u8>> {
        let malformed = |reason: String| Failure::new(format!("failed to parse body as form-multipart: {reason}"));
        if !self.body.as_ref().is_some_and(Json::is_object) {
            return Err(malformed("body must be mapping".into()));
        }
        let boundary = http::random_token().ok_or_else(|| Failure::new("The host has no source of randomness"))?;
        request.set("content-type", &format!("multipart/form-data; boundary={boundary}"))?;
        let (mut body, mut files) = (Vec::new(), self.files(context)?.into_iter());
        for (name, part) in self.parts() {
            let file = file_of(part).and_then(|_| files.next());
            let encoded = encode_part(name, part, file).map_err(|reason| malformed(format!("{name}: {reason}")))?;
            body.extend([format!("--{boundary}\r\n").as_bytes(), &encoded, b"\r\n"].concat());
        }
        body.extend(format!("--{boundary}--\r\n").bytes());
        Ok(body)
    }

    /// The content of each part that names a file.
    fn files(&self, context: &Context) -> Result<Vec<Vec<u8>>> {
        let names: Vec<_> = self.parts().into_iter().filter_map(|(_, part)| file_of(part)).collect();
        if self.remote_src {
            return names
                .iter()
                .map(|name| std::fs::read(context.environment.path(*name)).could_not("read", name))
                .collect();
        }
        let mut files = vec![Vec::new(); names.len()];
        context.receive(&Vec::from_iter(0..names.len()), |number, content| {
            Read::read_to_end(content, &mut files[number]).map(drop).could_not("receive", names[number])
        })?;
        Ok(files)
    }
}

fn setting<'a>(part: &'a Json, name: &str) -> Option<&'a str> {
    part.get(name)?.as_str().filter(|text| !text.is_empty())
}

fn file_of(part: &Json) -> Option<&str> {
    setting(part, "filename").filter(|_| setting(part, "content").is_none())
}

fn encode_part(name: &str, part: &Json, file: Option<Vec<u8>>) -> Result<Vec<u8>, &'static str> {
    let (encoding, content) = match (file, setting(part, "multipart_encoding").unwrap_or("base64")) {
        (Some(file), "base64") => {
            let lines = file.chunks(57).map(|line| BASE64_STANDARD.encode(line) + "\r\n");
            ("Content-Transfer-Encoding: base64\r\n", lines.collect::<String>().into())
        }
        (Some(file), "7or8bit") => ("Content-Transfer-Encoding: 8bit\r\n", file),
        (Some(_), _) => return Err("multipart_encoding must be base64 or 7or8bit"),
        (None, _) => {
            let text = part.as_str().or(setting(part, "content"));
            ("", text.ok_or("value must be a string, or a mapping with filename or content")?.into())
        }
    };
    let file_name = setting(part, "filename").and_then(|path| path.rsplit('/').next());
    let extension = file_name.and_then(|name| name.rsplit_once('.')).map(|(_, extension)| extension.to_lowercase());
    let guessed = MEDIA_TYPES.iter().find(|(known, _)| Some(*known) == extension.as_deref()).map(|(_, kind)| *kind);
    let fallback = if part.is_string() { "text/plain" } else { "application/octet-stream" };
    let escape = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let kind = setting(part, "mime_type").or(guessed).unwrap_or(fallback).replace(['\r', '\n'], "");
    let (name, file_name) =
        (escape(name), file_name.map(|it| format!("; filename=\"{}\"", escape(it))).unwrap_or_default());
    let head =
        format!("{encoding}Content-Type: {kind}\r\nContent-Disposition: form-data; name=\"{name}\"{file_name}\r\n\r\n");
    Ok([head.into(), content].concat())
}

/// Byte for byte as Python's `json.dumps`, since requests are sometimes signed.
fn json(data: &Json) -> String {
    let join = |items: Vec<String>| items.join(", ");
    match data {
        Json::Array(items) => format!("[{}]", join(items.iter().map(json).collect())),
        Json::Object(fields) => {
            let entries = fields.iter().map(|(key, item)| format!("{}: {}", json(&key.as_str().into()), json(item)));
            format!("{{{}}}", join(entries.collect()))
        }
        Json::Number(_) => python_str(data),
        scalar => {
            let escape = |unit: u16| if unit < 0x7f { char::from(unit as u8).into() } else { format!("\\u{unit:04x}") };
            scalar.to_string().encode_utf16().map(escape).collect()
        }
    }
}

/// A mapping, or a list of pairs. A list as a value repeats its name.
fn form(data: &Json) -> Result<String> {
    let pair = |item: &'_ Json| match item.as_array()?.as_slice() {
        [name, value] => Some((python_str(name), value.clone())),
        _ => None,
    };
    let pairs: Option<Vec<_>> = match data {
        Json::Object(fields) => Some(fields.clone().into_iter().collect()),
        Json::Array(items) => items.iter().map(pair).collect(),
        _ => None,
    };
    let malformed = || Failure::new("failed to parse body as form_urlencoded: it must be a mapping or a list of pairs");
    let mut encoded = url::form_urlencoded::Serializer::new(String::new());
    for (name, value) in pairs.ok_or_else(malformed)? {
        let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        encoded.extend_pairs(values.iter().filter(|it| !it.is_null()).map(|it| (&name, python_str(it))));
    }
    Ok(encoded.finish())
}
