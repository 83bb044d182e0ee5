//! The requests that everything else is made of.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT, WARNING};
use http_body_util::{BodyExt, Limited};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::error::found;
use super::ownership::MANAGER;
use super::{Cluster, Error, Resource, Result, connection, text};

/// Longer than the server's own limit of a minute, so that its answer comes first.
const PATIENCE: Duration = Duration::from_secs(70);
const ATTEMPTS_WHEN_THROTTLED: usize = 10;
const LONGEST_ANSWER: usize = 512 << 20;
const PAGE: usize = 500;
const JSON: &str = "application/json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// One object, whether or not it exists.
#[derive(Clone)]
pub struct Address {
    pub resource: Rc<Resource>,
    /// Empty for a kind that has none.
    pub namespace: String,
    pub name: String,
}

/// Some of the objects of a kind.
#[derive(Clone)]
pub struct Selection {
    pub resource: Rc<Resource>,
    /// Empty for all of them.
    pub namespace: String,
    pub labels: String,
    pub fields: String,
}

impl Address {
    pub fn new(resource: &Rc<Resource>, namespace: &str, name: &str) -> Address {
        let namespace = if resource.is_namespaced { namespace } else { "" };
        Address { resource: resource.clone(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(resource: &Rc<Resource>, object: &Json) -> Address {
        Address::new(resource, text(object, "/metadata/namespace"), text(object, "/metadata/name"))
    }

    fn path(&self) -> Result<String> {
        // Such a name would address the whole collection, or something else again.
        let is_no_segment = |name: &str| matches!(name, "" | "." | "..") || name.contains(['/', '%']);
        if is_no_segment(&self.name) || (self.resource.is_namespaced && is_no_segment(&self.namespace)) {
            return Err(Error::failed(format!("'{self}' is not a valid name")));
        }
        Ok(format!("{}/{}", collection(&self.resource, &self.namespace), escape(&self.name)))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.resource.kind, self.namespace, self.name)
    }
}

impl Selection {
    pub fn all(resource: &Rc<Resource>, namespace: &str) -> Selection {
        let namespace = if resource.is_namespaced { namespace } else { "" };
        Selection { resource: resource.clone(), namespace: namespace.into(), labels: "".into(), fields: "".into() }
    }
}

pub(super) fn escape(word: &str) -> impl fmt::Display {
    utf8_percent_encode(word, RESERVED)
}

fn collection(resource: &Resource, namespace: &str) -> String {
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", escape(namespace)) };
    format!("{}{scope}/{}", Resource::root(&resource.api_version), escape(&resource.plural))
}

/// Empty values are left out.
fn with_query(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", given.map(|(name, value)| format!("{name}={}", escape(value))).join("&"))
}

impl Cluster {
    pub async fn get(&self, address: &Address) -> Result<Option<Json>> {
        found(self.read(&address.path()?).await)
    }

    pub async fn list(&self, selection: &Selection) -> Result<Vec<Json>> {
        let (mut objects, mut next) = self.page(selection, PAGE, "").await?;
        while !next.is_empty() {
            let (more, later) = self.page(selection, PAGE, &next).await?;
            objects.extend(more);
            next = later;
        }
        Ok(objects)
    }

    /// Also gives the token for the next page, which is empty after the last.
    pub(super) async fn page(&self, selection: &Selection, limit: usize, from: &str) -> Result<(Vec<Json>, String)> {
        let Selection { resource, namespace, labels, fields } = selection;
        let limit = limit.to_string();
        let query = [("labelSelector", &**labels), ("fieldSelector", fields), ("limit", &limit), ("continue", from)];
        let mut list = self.read(&with_query(&collection(resource, namespace), &query)).await?;
        let next = text(&list, "/metadata/continue").to_string();
        let Some(Json::Array(objects)) = list.get_mut("items").map(Json::take) else { return Ok((Vec::new(), next)) };
        // The items of built-in kinds do not say what they are.
        let typed = objects.into_iter().filter_map(|object| {
            let Json::Object(fields) = object else { return None };
            let kind = [("apiVersion", &resource.api_version), ("kind", &resource.kind)];
            Some(kind.into_iter().map(|(key, value)| (key.to_string(), json!(value))).chain(fields).collect::<Json>())
        });
        Ok((typed.collect(), next))
    }

    pub(super) async fn send_apply(
        &self,
        address: &Address,
        object: &Json,
        manager: &str,
        force: bool,
    ) -> Result<Json> {
        let force = if force { "true" } else { "" };
        let query = [("fieldManager", manager), ("force", force), ("fieldValidation", "Strict"), self.dry_run()];
        let path = with_query(&address.path()?, &query);
        self.send(Method::PATCH, &path, "application/apply-patch+yaml", object.to_string()).await
    }

    /// `part` is empty, or a subresource such as `/status`.
    pub(super) async fn merge(&self, address: &Address, part: &str, patch: &Json) -> Result<Json> {
        let path = with_query(&(address.path()? + part), &[("fieldManager", MANAGER), self.dry_run()]);
        self.send(Method::PATCH, &path, "application/merge-patch+json", patch.to_string()).await
    }

    /// Dependents follow in the background. Gives false if the object had gone already.
    pub(super) async fn send_delete(&self, address: &Address, uid: &str) -> Result<bool> {
        let dry_run: &[&str] = if self.check { &["All"] } else { &[] };
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}, "dryRun": dry_run});
        Ok(found(self.send(Method::DELETE, &address.path()?, JSON, options.to_string()).await)?.is_some())
    }

    fn dry_run(&self) -> (&'static str, &'static str) {
        ("dryRun", if self.check { "All" } else { "" })
    }

    pub(super) async fn read(&self, path: &str) -> Result<Json> {
        self.send(Method::GET, path, JSON, String::new()).await
    }

    async fn send(&self, method: Method, path: &str, content_type: &str, body: String) -> Result<Json> {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(ACCEPT, JSON)
            .header(CONTENT_TYPE, content_type)
            .header(USER_AGENT, concat!("runbook/", env!("CARGO_PKG_VERSION")))
            .body(body.into_bytes())
            .map_err(|error| Error::failed(format!("cannot request {path}: {error}")))?;
        let mut response = self.exchange(&request).await?;
        for _ in 1..ATTEMPTS_WHEN_THROTTLED {
            let Some(pause) = requested_pause(&response) else { break };
            tokio::time::sleep(pause).await;
            response = self.exchange(&request).await?;
        }
        for warning in response.headers().get_all(WARNING) {
            // As in `299 - "v1 Endpoints is deprecated"`.
            let quoted = warning.as_bytes().splitn(3, |&byte| byte == b' ').last().unwrap_or_default();
            serde_json::from_slice(quoted).into_iter().for_each(|warning| self.warn(warning));
        }
        if !response.status().is_success() {
            return Err(Error::refused(response.status().as_u16(), response.body()));
        }
        let answer = serde_json::from_slice(response.body()).ok().filter(Json::is_object);
        answer.ok_or_else(|| Error::failed(format!("{} does not answer as a Kubernetes API server", self.server)))
    }

    async fn exchange(&self, request: &http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
        let exchange = async {
            let (head, body) = self.client.send(request.clone().map(Into::into)).await?.into_parts();
            tracing::debug!("{} {}: {}", request.method(), request.uri(), head.status);
            let body = Limited::new(body, LONGEST_ANSWER).collect().await.map_err(kube::Error::Service)?;
            Ok(http::Response::from_parts(head, body.to_bytes().into()))
        };
        match tokio::time::timeout(PATIENCE, exchange).await {
            Ok(answer) => answer.map_err(|error| connection::unanswered(&self.server, &error)),
            Err(_) => Err(Error::Silent(format!("the API server at {} did not answer in {PATIENCE:?}", self.server))),
        }
    }
}

/// A server that is overloaded, or still starting, says when to come back.
fn requested_pause(response: &http::Response<Vec<u8>>) -> Option<Duration> {
    let seconds: u64 = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    matches!(response.status().as_u16(), 429 | 500..).then(|| Duration::from_secs(seconds.min(10)))
}
