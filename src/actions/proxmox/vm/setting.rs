//! What a task asks of one configuration key, and whether the live value already means that.

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use crate::clients::proxmox::{Error, Properties, Result, scalar_text, tag_list};
use crate::wire::Fields;

/// What a key means while it is not set.
const DEFAULTS: &str = "acpi=1 autostart=0 bios=seabios ciupgrade=1 cores=1 cpu=kvm64 cpulimit=0 kvm=1 memory=512 \
    numa=0 onboot=0 ostype=other protection=0 reboot=1 scsihw=lsi shares=1000 sockets=1 tablet=1";

/// Properties to set, and with no value, to remove.
pub type Patch = Vec<(String, Option<String>)>;

#[derive(Clone, Debug)]
pub enum Setting {
    Whole(String),
    Patch(Patch),
    Removed,
}

impl Setting {
    /// Empty text removes a key, since the server does not store it.
    pub fn text(text: impl ToString) -> Setting {
        Some(text.to_string()).filter(|text| !text.trim().is_empty()).map_or(Setting::Removed, Setting::Whole)
    }

    pub fn given(key: &str, value: &Json) -> Result<Setting> {
        match value {
            Json::Object(properties) => patch(key, properties).map(Setting::Patch),
            Json::Array(_) => Err(Error::new(format!("{key} must be text or a mapping, not a list"))),
            scalar => Ok(scalar_text(scalar).map_or(Setting::Removed, Setting::text)),
        }
    }

    /// The value to write, or an inner none to remove the key. None if there is nothing to do.
    pub fn change(&self, key: &str, live: Option<&str>) -> Option<Option<String>> {
        let default = DEFAULTS.split(' ').find_map(|entry| entry.strip_prefix(key)?.strip_prefix('='));
        let effective = live.or(default).unwrap_or_default();
        let value = match self {
            Setting::Removed => return live.filter(|text| !text.trim().is_empty()).map(|_| None),
            Setting::Whole(value) => value.clone(),
            Setting::Patch(patch) => patched(Properties::parse(key, effective), patch).to_string(),
        };
        (!means_the_same(key, effective, &value)).then(|| Some(value).filter(|value| !value.is_empty()))
    }
}

/// A value with a comma would be read as further properties.
pub fn patch(key: &str, properties: &Fields) -> Result<Patch> {
    let entry = |(name, value): (&String, &Json)| {
        let text = match value {
            Json::Null => return Ok((name.clone(), None)),
            // YAML reads this option's `on` as a boolean.
            Json::Bool(truth) if name == "discard" => Some(if *truth { "on" } else { "ignore" }.into()),
            Json::Array(items) => items.iter().map(scalar_text).collect::<Option<Vec<_>>>().map(|it| it.join(";")),
            scalar => scalar_text(scalar),
        };
        let text = text.filter(|text| !text.contains(',') && !name.contains([',', '=']));
        let text = text.ok_or_else(|| Error::new(format!("{key}: {name} must be a plain value with no comma")))?;
        Ok((name.clone(), Some(text).filter(|text| !text.is_empty())))
    };
    properties.iter().map(entry).collect()
}

pub fn patched(mut properties: Properties, patch: &Patch) -> Properties {
    for (name, value) in patch {
        match value {
            Some(value) => properties.set(name, value),
            None => properties.remove(name),
        }
    }
    properties
}

pub fn key_lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

fn means_the_same(key: &str, one: &str, other: &str) -> bool {
    let tags = |text: &str| tag_list(&text.to_lowercase()).into_iter().sorted().dedup().collect_vec();
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let is_one_list = |text: &str| text.split(',').filter(|part| !part.contains('=')).count() > 1;
    match key {
        "tags" => tags(one) == tags(other),
        "sshkeys" => key_lines(&decoded(one)) == key_lines(&decoded(other)),
        "nameserver" | "searchdomain" => tag_list(one) == tag_list(other),
        "description" => one.trim().lines().map(str::trim_end).eq(other.trim().lines().map(str::trim_end)),
        "args" | "ciuser" => one.trim() == other.trim(),
        _ if is_one_list(one) || is_one_list(other) => one.split(',').sorted().eq(other.split(',').sorted()),
        _ => Properties::parse(key, one) == Properties::parse(key, other),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn writes_only_what_differs_in_meaning() {
        let cases = [
            ("cores", json!(1), None, None),
            ("cores", json!(2), None, Some(Some("2"))),
            ("cpulimit", json!(2.0), Some("2"), None),
            ("memory", json!({"current": 4096}), Some("4096"), None),
            ("agent", json!({"enabled": true}), Some("0,type=isa"), Some(Some("1,type=isa"))),
            ("agent", json!({"enabled": false}), None, None),
            ("tags", json!("B;a;a"), Some("a;b"), None),
            ("tags", json!(""), Some(" "), None),
            ("description", json!("one\r\ntwo"), Some("one\ntwo\n"), None),
            ("description", json!("a, b"), Some("c, b"), Some(Some("a, b"))),
            ("hotplug", json!("disk,usb"), Some("network,usb"), Some(Some("disk,usb"))),
            ("boot", json!({"order": ["scsi0", "net0"]}), Some("order=scsi0;net0"), None),
            ("cicustom", json!({"user": null}), Some("user=s:snippets/a"), Some(None)),
            ("balloon", json!(null), Some("0"), Some(None)),
        ];
        for (key, given, live, expected) in cases {
            let change = Setting::given(key, &given).unwrap().change(key, live);
            assert_eq!(change.as_ref().map(Option::as_deref), expected, "{key}: {given}");
        }
    }
}
