//! `uri`.

pub mod body;

use std::time::Instant;

use serde_json::Value as Json;
use ureq::http::{Method, StatusCode};

use super::download::Destination;
use super::http::{self, Client, Options, Redirects, Response};
use crate::modules::framework::{Context, Declaration, Effects, Failure, HostPath, Module, Result, parameters};
use crate::modules::host::attributes::Attributes;
use crate::wire::{Fields, Outcome};
use body::Content;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("uri", Effects::Unknown, "Sends an HTTP request from the host."),
    run,
};

/// Headers become return values, but a server must not set those that the engine acts on.
const RESERVED: [&str; 11] = [
    "changed",
    "failed",
    "skipped",
    "unreachable",
    "rc",
    "warnings",
    "deprecations",
    "exception",
    "diff",
    "results",
    "json",
];

parameters! {
    struct Args {
        /// An `http` or `https` URL.
        url: String,
        /// The method, such as `POST`.
        method: String = "GET",
        /// The statuses that count as success.
        status_code: Vec<i64> = "200",
        /// Whether to return the answer's text as `content`. JSON is returned as `json` in any case.
        return_content: bool = "false",
        /// A file or folder in which to save the answer.
        dest: Option<HostPath>,
        /// Which redirects are followed. `safe` follows those of GET and HEAD.
        follow_redirects: Redirects = "safe",
        /// Whether to ask for an answer that no cache has kept.
        force: bool = "false",
        /// How many seconds the server may stay silent.
        timeout: i64 = "30",
        /// A path. If it exists, nothing is done.
        creates: Option<HostPath>,
        /// A path. Unless it exists, nothing is done.
        removes: Option<HostPath>,
        /// A PEM file or folder on the host with the only certificate authorities to trust.
        ca_path: Option<HostPath>,
        /// A Unix socket to connect to, instead of the URL's host.
        unix_socket: Option<HostPath>,
    }
    + content: Content
    + options: Options
    + attributes: Attributes
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    if context.check {
        return Ok(Outcome::skipped("This action (uri) does not support check mode."));
    }
    if let Some(reason) = args.reason_to_skip() {
        return Ok(Outcome::default().with("stdout", format!("skipped, since {reason}")));
    }
    let mut client = Client::new(context, &args.options, args.timeout)?;
    client.redirects = args.follow_redirects;
    client.ca_path = given(&args.ca_path).map(|path| &**path);
    client.unix_socket = given(&args.unix_socket).map(|path| &**path);
    let mut request = client.request(&args.url)?;
    request.method = args.method()?;
    request.refresh(given(&args.dest).map_or("".as_ref(), |path| path), args.force)?;
    args.content.attach(context, &mut request)?;

    let started = Instant::now();
    let (status, summary, outcome) = match client.send(request) {
        Ok(response) => (response.status.as_u16().into(), response.summary(), args.receive(context, response)?),
        Err(error) => (-1, http::describe(&error), args.unanswered()),
    };
    let outcome = outcome.with("status", status).with("elapsed", started.elapsed().as_secs());
    if args.status_code.contains(&status) {
        return Ok(outcome.with("msg", summary));
    }
    Err(outcome.fail(format!("Status code was {status} and not {:?}: {summary}", args.status_code)))
}

fn given(path: &Option<HostPath>) -> Option<&HostPath> {
    path.as_ref().filter(|path| !path.as_str().is_empty())
}

impl Args {
    fn reason_to_skip(&self) -> Option<String> {
        let made = self.creates.as_ref().filter(|path| path.exists()).map(|path| format!("'{path}' exists"));
        made.or_else(|| {
            self.removes.as_ref().filter(|path| !path.exists()).map(|path| format!("'{path}' does not exist"))
        })
    }

    fn method(&self) -> Result<Method> {
        let method =
            self.method.to_uppercase().parse().ok().filter(|_| self.method.chars().all(|c| c.is_ascii_alphabetic()));
        method
            .ok_or_else(|| Failure::new("Parameter 'method' needs to be a single word in uppercase, like GET or POST."))
    }

    fn unanswered(&self) -> Outcome {
        let outcome = Outcome::default().with("redirected", false).with("url", http::without_login(&self.url));
        if self.return_content { outcome.with("content", "") } else { outcome }
    }

    fn receive(&self, context: &Context, mut response: Response) -> Result<Outcome> {
        let url = if response.redirected { response.url.to_string() } else { http::without_login(&self.url) };
        let mut outcome = headers(&response).with("redirected", response.redirected).with("url", url);
        let is_json = response.header("content-type").is_some_and(|kind| is_json(&kind));
        let content = (is_json || self.return_content).then(|| response.bytes()).transpose()?;
        if let Some(bytes) = &content {
            let encoding = response.charset().and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
            let (text, _) = encoding.unwrap_or(encoding_rs::UTF_8).decode_without_bom_handling(bytes);
            if let Some(json) = is_json.then(|| serde_json::from_str::<Json>(&text).ok()).flatten() {
                outcome.set("json", json);
            }
            if self.return_content {
                outcome.set("content", text);
            }
        }
        let Some(dest) = given(&self.dest) else { return Ok(outcome) };
        let path = if dest.is_dir() { dest.child(response.file_name()) } else { dest.clone() };
        if self.status_code.contains(&response.status.as_u16().into()) && response.status != StatusCode::NOT_MODIFIED {
            let destination = Destination { path: &path, attributes: &self.attributes, backup: false };
            let content = std::io::Read::chain(content.as_deref().unwrap_or_default(), response);
            destination.store(context, content, destination.inspect()?.as_deref(), None)?;
            // As in Ansible, saving counts as a change even when the content is the same.
            outcome.changed = true;
        }
        Ok(outcome.with("path", &path).describing(context, &path))
    }
}

/// The headers and cookies, as return values.
fn headers(response: &Response) -> Outcome {
    let mut outcome = Outcome::default();
    for header in response.headers.keys() {
        let name = header.as_str().replace('-', "_");
        if !RESERVED.contains(&&*name) && !name.trim_start_matches('_').starts_with("ansible_") {
            outcome.set(&name, response.header(header.as_str()));
        }
    }
    if let Some(location) = response.header("location").and_then(|location| response.url.join(&location).ok()) {
        outcome.set("location", location.as_str());
    }
    let pairs: Vec<_> = response.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let cookies: Fields = response.cookies.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
    outcome.with("cookies", cookies).with("cookies_string", pairs.join("; "))
}

fn is_json(content_type: &str) -> bool {
    let subtype = content_type.split([';', ',']).next().and_then(|kind| kind.trim().rsplit(['/', '+']).next());
    subtype.is_some_and(|subtype| matches!(&*subtype.to_lowercase(), "json" | "javascript"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::test_server::{Server, reply, scratch};

    #[test]
    fn an_answer_becomes_return_values() {
        let headers = [
            "Content-Type: application/hal+json",
            "X-A: 1",
            "X-A: 2",
            "Set-Cookie: s=1; Path=/",
            "Failed: yes",
            "Location: b",
        ];
        let (scratch, server) = (scratch(), Server::start(move |_| reply(201, &headers, r#"{"a": [1]}"#)));
        let args = json!({"url": server.url("/x/a"), "status_code": "200,201", "dest": "."});
        let fields = scratch.succeed("uri", args).fields;
        let expected = json!({"json": {"a": [1]}, "x_a": "1, 2", "cookies": {"s": "1"}, "location": server.url("/x/b"), "status": 201});
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(&fields[name], value);
        }
        assert!(!fields.contains_key("failed") && !fields.contains_key("content"));
        assert_eq!(scratch.read("a"), r#"{"a": [1]}"#);
        assert_eq!(
            scratch.fail("uri", json!({"url": server.url("/")})),
            "Status code was 201 and not [200]: OK (10 bytes)"
        );
    }

    #[test]
    fn a_body_is_sent_in_its_format() {
        let (mut scratch, server) = (scratch(), Server::start(|_| reply(200, &[], "")));
        scratch.write("file", "on the host");
        scratch.payloads = vec!["sent".into()];
        let cases = [
            (json!({"body": {"a": [1, "é"], "b": null}, "body_format": "json"}), r#"{"a": [1, "\u00e9"], "b": null}"#),
            (json!({"body": "[1,2]", "body_format": "json"}), "[1,2]"),
            (
                json!({"body": {"a": ["x y", true], "b": null, "c": "&"}, "body_format": "form-urlencoded"}),
                "a=x+y&a=True&c=%26",
            ),
            (json!({"body": [["a", 1], ["a", 2]], "body_format": "form-urlencoded"}), "a=1&a=2"),
            (json!({"body": "text", "method": "GET"}), "text"),
            (json!({"src": "file", "remote_src": true}), "on the host"),
            (json!({"src": "file"}), "sent"),
            (json!({"body_format": "json"}), "null"),
            (json!({}), ""),
        ];
        for (mut args, expected) in cases {
            args["url"] = server.url("/").into();
            args.as_object_mut().unwrap().entry("method").or_insert("post".into());
            scratch.succeed("uri", args);
            let request = server.requests().remove(0);
            assert_eq!(
                (&*request.body, request.header("content-length")),
                (expected, Some(&*expected.len().to_string()))
            );
        }
        let body = json!({"b": "text", "a": {"filename": "dir/a.txt"}});
        scratch.succeed(
            "uri",
            json!({"url": server.url("/"), "method": "PUT", "body": body, "body_format": "form-multipart"}),
        );
        let request = server.requests().remove(0);
        let boundary = request.header("content-type").unwrap().split_once("boundary=").unwrap().1;
        let expected = "--B\nContent-Transfer-Encoding: base64\nContent-Type: text/plain\n\
            Content-Disposition: form-data; name=\"a\"; filename=\"a.txt\"\n\nc2VudA==\n\n\
            --B\nContent-Type: text/plain\nContent-Disposition: form-data; name=\"b\"\n\ntext\n--B--\n";
        assert_eq!(request.body.replace(boundary, "B"), expected.replace('\n', "\r\n"));
    }
}
