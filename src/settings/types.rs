//! The types of settings, and how each is read from text.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use super::origins::Raw;
use crate::compat::boolean;
use crate::data::yaml::DuplicateKeys;
use crate::data::{Kind, Map, Result, Value, warn};

/// Ansible takes any word that it does not know for false.
pub fn flag(raw: &Raw) -> Result<bool> {
    Ok(boolean::parse(&raw.text).unwrap_or_else(|| {
        if !raw.text.is_empty() {
            warn(raw.invalid("true or false").help("it counts as false; a comment after a value starts with ';'"));
        }
        false
    }))
}

pub fn number<T: FromStr>(raw: &Raw) -> Result<T> {
    raw.text.trim().parse().map_err(|_| raw.invalid("a whole number that is neither negative nor too large"))
}

pub fn positive(raw: &Raw) -> Result<usize> {
    number(raw).ok().filter(|&number| number > 0).ok_or_else(|| raw.invalid("a whole number of 1 or more"))
}

pub fn text(raw: &Raw) -> Result<String> {
    Ok(if raw.origin.is_some() { unquote(&raw.text) } else { &raw.text }.into())
}

pub fn path(raw: &Raw) -> Result<PathBuf> {
    Ok(raw.path(unquote(&raw.text)))
}

/// Separated by commas.
pub fn list(raw: &Raw) -> Result<Vec<String>> {
    Ok(raw.text.split(',').map(|item| unquote(item.trim())).filter(|item| !item.is_empty()).map(Into::into).collect())
}

/// Separated by commas, as inventory sources are.
pub fn path_list(raw: &Raw) -> Result<Vec<String>> {
    Ok(list(raw)?.iter().map(|item| raw.path(item).display().to_string()).collect())
}

/// Separated by colons, as `PATH` is.
pub fn search_path(raw: &Raw) -> Result<Vec<PathBuf>> {
    Ok(raw.text.split(':').map(|item| raw.path(item)).collect())
}

/// None when the text is empty.
pub fn optional<T>(parse: fn(&Raw) -> Result<T>) -> impl Fn(&Raw) -> Result<Option<T>> {
    move |raw| if raw.text.is_empty() { Ok(None) } else { parse(raw).map(Some) }
}

pub fn choice<T: Choice>(raw: &Raw) -> Result<T> {
    T::named(&text(raw)?, raw)
}

pub fn choices<T: Choice>(raw: &Raw) -> Result<Vec<T>> {
    list(raw)?.iter().map(|word| T::named(word, raw)).collect()
}

fn unquote(text: &str) -> &str {
    crate::compat::text::between_quotes(text).unwrap_or(text)
}

/// A built-in plugin's name without its collection.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}

pub trait Choice: Copy + PartialEq + 'static {
    const WORDS: &[(&str, Self)];

    fn named(word: &str, raw: &Raw) -> Result<Self> {
        let found = Self::WORDS.iter().find(|(name, _)| *name == short_name(word));
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let words: Vec<_> = Self::WORDS.iter().map(|&(name, _)| name).collect();
            raw.invalid(&format!("one of {}", words.join(", "))).suggest(word, words)
        })
    }
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant),*
        }

        impl Choice for $name {
            const WORDS: &[(&str, Self)] = &[$(($word, Self::$variant)),*];
        }
    )*};
}

choices! {
    Gathering { Implicit = "implicit", Explicit = "explicit", Smart = "smart" }
    FactCaching { Memory = "memory", JsonFile = "jsonfile" }
    HashBehaviour { Replace = "replace", Merge = "merge" }
    ResultFormat { Json = "json", Yaml = "yaml" }
    PatternMismatch { Warning = "warning", Error = "error", Ignore = "ignore" }
    /// What happens to a group name that is no valid variable name.
    GroupNames { Warn = "never", Keep = "ignore", ReplaceAndWarn = "always", Replace = "silently" }
    /// Variables of the group `all` or of the others: written in the inventory, beside it or beside the playbook.
    VariableSource {
        AllInventory = "all_inventory", AllBesideInventory = "all_plugins_inventory",
        AllBesidePlay = "all_plugins_play", GroupsInventory = "groups_inventory",
        GroupsBesideInventory = "groups_plugins_inventory", GroupsBesidePlay = "groups_plugins_play"
    }
}

impl HashBehaviour {
    /// Adds variables that win over those in `into`.
    pub fn combine(self, into: &mut Map, winner: &Map) {
        if self == HashBehaviour::Replace {
            return into.update(winner);
        }
        for (key, value) in winner.iter() {
            match (into.get_mut(key).map(|old| &mut old.kind), value.as_map()) {
                (Some(Kind::Map(old)), Some(new)) => self.combine(Arc::make_mut(old), new),
                _ => into.set(key.clone(), value.clone()),
            }
        }
    }
}

impl Choice for DuplicateKeys {
    const WORDS: &[(&str, Self)] = &[("warn", Self::Warn), ("error", Self::Error), ("ignore", Self::Ignore)];
}

/// A setting as the `config` lookup gives it.
pub trait ToValue {
    fn to_value(&self) -> Value;
}

macro_rules! to_value {
    ($($($type:ty),* => |$it:ident| $value:tt;)*) => {$($(
        impl ToValue for $type {
            fn to_value(&self) -> Value {
                let $it = self;
                $value.into()
            }
        }
    )*)*};
}

to_value! {
    bool, usize => |it| (*it);
    u8, u16, u32, u64 => |it| (num_bigint::BigInt::from(*it));
    String => |it| (it.as_str());
    PathBuf => |it| (it.display().to_string());
}

impl<T: Choice> ToValue for T {
    fn to_value(&self) -> Value {
        T::WORDS.iter().find(|(_, choice)| choice == self).map(|&(word, _)| word).into()
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map(T::to_value).into()
    }
}

impl<T: ToValue> ToValue for Vec<T> {
    fn to_value(&self) -> Value {
        self.iter().map(T::to_value).collect()
    }
}
