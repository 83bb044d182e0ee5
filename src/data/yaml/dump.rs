//! Values to YAML, byte for byte as PyYAML writes it through libyaml.

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString};
use std::sync::Arc;

use base64::Engine;

use super::libyaml::{Emitter, Implicit};
use super::scalar::Type;
use crate::compat::text::float_repr;
use crate::data::{Kind, Map, Result, Value};

/// The C library escapes characters beyond U+FFFF and its Rust port does not. We write those escapes ourselves,
/// with this in place of the backslash, which the emitter would double.
const BACKSLASH_STAND_IN: char = '\u{10000}';

/// The options of PyYAML's `dump`.
#[derive(Clone, Debug, Default)]
pub struct Style {
    pub indent: Option<usize>,
    pub width: Option<usize>,
    /// None puts only the innermost collections on one line.
    pub flow: Option<bool>,
    /// `'`, `"`, `|` or `>` for every scalar.
    pub scalar_style: Option<char>,
    pub sort_keys: bool,
    pub allow_unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
}

/// Vaulted strings stay encrypted.
pub fn dump(value: &Value, style: &Style) -> Result<String> {
    write(value, style, HashMap::new())
}

/// A list or a mapping that several places share is written once, and then referred to.
pub fn dump_with_aliases(value: &Value, style: &Style) -> Result<String> {
    let mut anchors = HashMap::new();
    find_shared(value, style, &mut HashSet::new(), &mut anchors);
    write(value, style, anchors)
}

fn write(value: &Value, style: &Style, anchors: HashMap<Address, CString>) -> Result<String> {
    let mut writer = Writer { emitter: Emitter::start(style)?, style, anchors, written: HashSet::new() };
    writer.value(value)?;
    Ok(writer.emitter.finish(style)?.replace(BACKSLASH_STAND_IN, "\\"))
}

type Address = *const ();

fn address(value: &Value) -> Option<Address> {
    match &value.kind {
        Kind::List(items) => Some(Arc::as_ptr(items).cast()),
        Kind::Map(map) => Some(Arc::as_ptr(map).cast()),
        _ => None,
    }
}

/// PyYAML numbers anchors in the order of their second use.
fn find_shared(value: &Value, style: &Style, seen: &mut HashSet<Address>, anchors: &mut HashMap<Address, CString>) {
    let Some(address) = address(value) else { return };
    if !seen.insert(address) {
        let name = format!("id{:03}", anchors.len() + 1);
        anchors.entry(address).or_insert_with(|| CString::new(name).expect("it has no zero byte"));
    } else if let Some(map) = value.as_map() {
        entries(map, style.sort_keys).into_iter().for_each(|(_, item)| find_shared(item, style, seen, anchors));
    } else {
        value.as_items().iter().for_each(|item| find_shared(item, style, seen, anchors));
    }
}

struct Writer<'a> {
    emitter: Emitter,
    style: &'a Style,
    anchors: HashMap<Address, CString>,
    written: HashSet<CString>,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> Result<()> {
        let anchor = address(value).and_then(|address| self.anchors.get(&address)).map(CString::as_c_str);
        if let Some(anchor) = anchor.filter(|&anchor| !self.written.insert(anchor.into())) {
            return self.emitter.alias(anchor);
        }
        match &value.kind {
            Kind::Null => self.typed(c"tag:yaml.org,2002:null", "null"),
            Kind::Bool(truth) => self.typed(c"tag:yaml.org,2002:bool", &truth.to_string()),
            Kind::Int(_) | Kind::BigInt(_) => self.typed(c"tag:yaml.org,2002:int", &value.to_string()),
            Kind::Float(number) => self.typed(c"tag:yaml.org,2002:float", &float_text(*number)),
            Kind::Date(_) | Kind::DateTime(_) => self.typed(c"tag:yaml.org,2002:timestamp", &value.to_string()),
            Kind::Str(text) => self.string(text),
            Kind::Bytes(bytes) => {
                let lines = bytes.chunks(57).map(|line| base64::prelude::BASE64_STANDARD.encode(line) + "\n");
                self.tagged_block(c"tag:yaml.org,2002:binary", &lines.collect::<String>())
            }
            Kind::Vaulted(vaulted) => self.tagged_block(c"!vault", vaulted.ciphertext()),
            Kind::List(items) => {
                self.emitter.start_list(anchor, self.flows(items.iter()))?;
                items.iter().try_for_each(|item| self.value(item))?;
                self.emitter.end_list()
            }
            Kind::Map(map) => {
                self.emitter.start_map(anchor, self.flows(map.values()))?;
                for (key, item) in entries(map, self.style.sort_keys) {
                    self.value(key)?;
                    self.value(item)?;
                }
                self.emitter.end_map()
            }
        }
    }

    fn flows<'v>(&self, mut members: impl Iterator<Item = &'v Value>) -> bool {
        let is_block = |value: &Value| {
            self.style.scalar_style.is_some()
                || matches!(value.kind, Kind::List(_) | Kind::Map(_) | Kind::Bytes(_) | Kind::Vaulted(_))
        };
        self.style.flow.unwrap_or_else(|| !members.any(is_block))
    }

    fn typed(&mut self, tag: &CStr, text: &str) -> Result<()> {
        self.emitter.scalar(tag, text, Implicit { plain: true, quoted: false }, self.style.scalar_style)
    }

    fn tagged_block(&mut self, tag: &CStr, text: &str) -> Result<()> {
        self.emitter.scalar(
            tag,
            &text.replace(BACKSLASH_STAND_IN, ""),
            Implicit { plain: false, quoted: false },
            Some('|'),
        )
    }

    fn string(&mut self, text: &str) -> Result<()> {
        let tag = c"tag:yaml.org,2002:str";
        let plain = Type::of_plain(text) == Type::Str && !matches!(text, "<<" | "=");
        let implicit = Implicit { plain, quoted: true };
        if !self.style.allow_unicode || text.chars().all(|c| c <= '\u{ffff}') {
            return self.emitter.scalar(tag, text, implicit, self.style.scalar_style);
        }
        let escape =
            |c: char| if c <= '\u{ffff}' { c.into() } else { format!("{BACKSLASH_STAND_IN}U{:08X}", c as u32) };
        self.emitter.scalar(tag, &text.chars().map(escape).collect::<String>(), implicit, Some('"'))
    }
}

/// YAML 1.1 wants a point in every float.
fn float_text(number: f64) -> String {
    let text = float_repr(number);
    match number.is_finite() {
        true if text.contains('.') => text,
        true => text.replace('e', ".0e"),
        false => text.replace("inf", ".inf").replace("nan", ".nan"),
    }
}

/// Keys that Python cannot compare with each other stay in their order.
fn entries(map: &Map, sort: bool) -> Vec<(&Value, &Value)> {
    let number = |key: &Value| match key.kind {
        Kind::Bool(truth) => Some(f64::from(truth)),
        Kind::Int(number) => Some(number as f64),
        Kind::Float(number) => Some(number),
        _ => None,
    };
    let mut entries: Vec<_> = map.iter().collect();
    if sort && map.keys().all(|key| number(key).is_some()) {
        entries.sort_by(|(a, _), (b, _)| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
    } else if sort && map.keys().all(|key| Some(key.type_name()) == map.keys().next().map(Value::type_name)) {
        entries.sort_by_cached_key(|(key, _)| key.to_text());
    }
    entries
}
