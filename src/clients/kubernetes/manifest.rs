//! From what the user wrote to objects that server-side apply takes.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::discovery::group_of;
use super::ownership::LAST_APPLIED;
use super::secrets::{Secrets, is_secret};
use super::{Error, Result, remove, text};
use crate::data::{Kind, Marks, Value, yaml};

/// What an exported object has, and an apply must not send.
const SET_BY_SERVER: [&str; 8] = [
    "/status",
    "/metadata/creationTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/selfLink",
    "/metadata/uid",
    LAST_APPLIED,
];

pub struct Manifest {
    pub object: Json,
    /// Some of it came from a vault, so no diff may show it.
    pub(super) is_confidential: bool,
}

/// A task's objects, in the order written.
#[derive(Default)]
pub struct Manifests {
    pub(super) list: Vec<Manifest>,
    pub secrets: Secrets,
}

impl Manifest {
    pub(super) fn api_version(&self) -> &str {
        text(&self.object, "/apiVersion")
    }

    pub(super) fn kind(&self) -> &str {
        text(&self.object, "/kind")
    }

    pub(super) fn name(&self) -> &str {
        text(&self.object, "/metadata/name")
    }

    pub(super) fn namespace<'a>(&'a self, default: &'a str) -> &'a str {
        Some(text(&self.object, "/metadata/namespace")).filter(|name| !name.is_empty()).unwrap_or(default)
    }
}

impl Manifests {
    /// Takes YAML or JSON text, an object, a `List`, or a list of any of them. `source` is for messages.
    pub fn add(&mut self, source: &str, given: &Value) -> Result<()> {
        let added = match given.as_str() {
            Some(text) => self.add_text(text, given.marks.inherited()),
            None => given.as_items().iter().try_for_each(|item| match item.as_str() {
                Some(text) => self.add_text(text, (given.marks | item.marks).inherited()),
                None => self.add_document(&item.clone().marked(given.marks.inherited()), &Json::Null),
            }),
        };
        added.map_err(|error| Error::failed(format!("{source}: {error}")))
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    fn add_text(&mut self, text: &str, marks: Marks) -> Result<()> {
        let documents = yaml::parse_manifests(text, marks.contains(Marks::SECRET) || text.contains("Secret"));
        for (number, document) in (1..).zip(documents.map_err(|error| Error::failed(error.message))?) {
            let added = self.add_document(&document.marked(marks), &Json::Null);
            added.map_err(|error| Error::failed(format!("document {number}: {error}")))?;
        }
        Ok(())
    }

    /// `inherited` holds the `apiVersion` and `kind` of the items of a typed list.
    fn add_document(&mut self, document: &Value, inherited: &Json) -> Result<()> {
        let word = |key| document.get(key).and_then(Value::as_str).unwrap_or_default();
        let (members, inherited) = match (&document.kind, word("kind").strip_suffix("List"), document.get("items")) {
            (Kind::Null, ..) => return Ok(()),
            (Kind::List(members), ..) => (&members[..], Json::Null),
            (_, Some(""), Some(members)) => (members.as_items(), Json::Null),
            (_, Some(kind), Some(members)) => {
                (members.as_items(), json!({"apiVersion": word("apiVersion"), "kind": kind}))
            }
            (Kind::Map(_), ..) => return self.add_object(document, inherited),
            _ => return Err(Error::failed(format!("expected an object, but found a {}", document.type_name()))),
        };
        let marks = document.marks.inherited();
        members.iter().try_for_each(|member| self.add_document(&member.clone().marked(marks), &inherited))
    }

    fn add_object(&mut self, document: &Value, inherited: &Json) -> Result<()> {
        let mut object = Json::from(document);
        for key in ["apiVersion", "kind"] {
            if object[key].is_null() {
                object[key] = inherited[key].clone();
            }
        }
        check_identity(&object)?;
        SET_BY_SERVER.into_iter().for_each(|pointer| drop(remove(&mut object, pointer)));
        let is_confidential = self.secrets.learn_marked(document);
        if is_secret(&object) {
            let name = text(&object, "/metadata/name").to_string();
            encode_string_data(&mut object).map_err(|error| Error::failed(format!("Secret {name}: {error}")))?;
            self.secrets.learn_data(&object);
        }
        // A Secret's values are masked one by one, which still shows the keys that change.
        self.list.push(Manifest { is_confidential: is_confidential && !is_secret(&object), object });
        Ok(())
    }

    /// Drops exact repeats. Two versions of one object would undo each other on every run.
    pub(super) fn distinct(&self, namespace: &str) -> Result<Vec<&Manifest>> {
        let (mut seen, mut distinct) = (HashMap::new(), Vec::new());
        for manifest in &self.list {
            let (kind, name) = (manifest.kind(), manifest.name());
            let identity = (group_of(manifest.api_version()), kind, manifest.namespace(namespace), name);
            match seen.insert(identity, &manifest.object) {
                None => distinct.push(manifest),
                Some(earlier) if *earlier == manifest.object => {}
                Some(_) => return Err(Error::failed(format!("{kind} {name} is defined twice, in different ways"))),
            }
        }
        Ok(distinct)
    }
}

fn check_identity(object: &Json) -> Result<()> {
    let missing = ["/apiVersion", "/kind", "/metadata/name"].into_iter().find(|key| text(object, key).is_empty());
    let namespace = object.pointer("/metadata/namespace").unwrap_or(&Json::Null);
    Err(Error::failed(match missing {
        Some("/metadata/name") if object.pointer("/metadata/generateName").is_some() => {
            "metadata.generateName cannot be applied; give the object a name".into()
        }
        Some(key) => format!("{} is missing, or is not a string", key[1..].replace('/', ".")),
        None if namespace.is_null() || namespace.is_string() => return Ok(()),
        None => "metadata.namespace is not a string".into(),
    }))
}

/// The server would not notice a key that is dropped from `stringData`, and would quote a value of the wrong type.
fn encode_string_data(secret: &mut Json) -> Result<(), String> {
    let mut data = serde_json::Map::new();
    for section in ["data", "stringData"] {
        let entries = match remove(secret, &format!("/{section}")).unwrap_or_default() {
            Json::Null => continue,
            Json::Object(entries) => entries,
            _ => return Err(format!("{section} must be a map")),
        };
        for (key, value) in entries {
            let bytes = match (value, section) {
                (Json::Null, _) => Vec::new(),
                (Json::String(plain), "stringData") => plain.into_bytes(),
                (Json::String(encoded), _) => (BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")))
                    .map_err(|_| format!("data.{key} is not base64; put plain text under stringData"))?,
                _ => return Err(format!("{section}.{key} must be a string; put it in quotes")),
            };
            data.insert(key, BASE64_STANDARD.encode(bytes).into());
        }
    }
    if !data.is_empty() {
        secret["data"] = data.into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<Json>> {
        let mut manifests = Manifests::default();
        manifests.add("f", &text.into())?;
        Ok(manifests.distinct("default")?.into_iter().map(|manifest| manifest.object.clone()).collect())
    }

    #[test]
    fn lists_are_unpacked_and_empty_documents_skipped() {
        let text = "\u{feff}---\r\n# nothing\r\n---\r\n\
            {apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}, {metadata: {name: a}}]}\n---\n\
            {kind: List, items: [{apiVersion: x.io/v1, kind: AllowList, metadata: {name: b, uid: u}, status: {}}]}";
        let expected = [
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}),
            json!({"apiVersion": "x.io/v1", "kind": "AllowList", "metadata": {"name": "b"}}),
        ];
        assert_eq!(read(text).unwrap(), expected);
    }

    #[test]
    fn scalars_have_the_types_that_kubectl_gives() {
        let text = "{apiVersion: v1, kind: X, metadata: {name: a}, v: [2024-01-02T03:04:05Z, 22:22, 0644, on, 1e3, y]}";
        assert_eq!(read(text).unwrap()[0]["v"], json!(["2024-01-02T03:04:05Z", "22:22", 420, true, 1000, true]));
    }

    #[test]
    fn mistakes_have_a_place_and_show_no_secret() {
        let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
        let cases = [
            ("---\n---\nkind: Pod".into(), "f: document 2: apiVersion is missing"),
            ("just words".into(), "expected an object, but found a str"),
            ("{apiVersion: v1, kind: Pod, metadata: {generateName: a}}".into(), "generateName cannot be applied"),
            (format!("{secret}stringData: {{pin: 4711}}"), "Secret s: stringData.pin must be a string"),
            (format!("{secret}data: {{pin: x4711}}"), "data.pin is not base64"),
            (format!("{secret}stringData: {{pin: *4711}}"), "(line 4)"),
            (format!("{secret}---\n{secret}type: x"), "Secret s is defined twice"),
        ];
        for (text, expected) in cases {
            let message = read(&text).unwrap_err().to_string();
            assert!(message.contains(expected) && !message.contains("4711"), "{message}");
        }
    }
}
