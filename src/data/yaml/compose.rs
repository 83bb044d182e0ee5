//! Events to values: tags, anchors and merge keys.

use std::collections::HashMap;

use super::libyaml::{Event, Parser, Properties};
use super::scalar::{self, Type};
use super::{DuplicateKeys, Input, Types, advice, as_key};
use crate::data::{Diagnostic, Kind, Map, Result, Value, warn};

/// How many values aliases may add to a text. Aliases of aliases grow exponentially.
const MAX_ALIASED: usize = 5_000_000;
/// A string counts as one more value for each this many bytes.
const BYTES_PER_VALUE: usize = 64;
const STANDARD_TAG: &str = "tag:yaml.org,2002:";

pub fn documents(input: &Input) -> Result<Vec<Value>> {
    let mut composer = Composer {
        input,
        parser: Parser::new(input.text),
        anchors: HashMap::new(),
        written: 0,
        aliased: 0,
        deepest: 0,
    };
    let mut documents = Vec::new();
    loop {
        match composer.next_event()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::Boundary, _) => composer.anchors.clear(),
            (event, offset) => documents.push(composer.node(event, Position { offset, depth: 0, trusted: true })?),
        }
    }
}

struct Composer<'a> {
    input: &'a Input<'a>,
    parser: Parser<'a>,
    anchors: HashMap<String, Anchored>,
    written: usize,
    aliased: usize,
    /// The greatest depth reached inside the node that is being read.
    deepest: usize,
}

struct Anchored {
    value: Value,
    size: usize,
    height: usize,
}

#[derive(Clone, Copy)]
struct Position {
    offset: usize,
    depth: usize,
    /// Not below `!unsafe`.
    trusted: bool,
}

impl Position {
    fn child(self, offset: usize) -> Position {
        Position { offset, depth: self.depth + 1, ..self }
    }
}

impl Composer<'_> {
    fn next_event(&mut self) -> Result<(Event, usize)> {
        self.parser.next_event().map_err(|error| advice::explain(&error, self.input))
    }

    /// The next member of the open collection.
    fn next_member(&mut self, parent: Position) -> Result<Option<(Event, Position)>> {
        Ok(match self.next_event()? {
            (Event::CollectionEnd, _) => None,
            (event, offset) => Some((event, parent.child(offset))),
        })
    }

    fn node(&mut self, event: Event, at: Position) -> Result<Value> {
        match event {
            Event::Alias(name) => self.alias(&name, at),
            Event::Scalar { properties, text, plain } => {
                self.with_properties(properties, at, |this, tag, at| this.scalar(tag, &text, plain, at))
            }
            Event::ListStart(properties) => self.with_properties(properties, at, Self::list),
            Event::MapStart(properties) => self.with_properties(properties, at, Self::map),
            Event::Boundary | Event::StreamEnd | Event::CollectionEnd => {
                Err(self.input.error("expected a value", at.offset))
            }
        }
    }

    fn with_properties(
        &mut self,
        Properties { anchor, tag }: Properties,
        mut at: Position,
        read: impl FnOnce(&mut Self, Option<&str>, Position) -> Result<Value>,
    ) -> Result<Value> {
        let (size_before, deepest_before) = (self.written + self.aliased, std::mem::take(&mut self.deepest));
        self.reach(at.depth, at)?;
        self.written += 1;
        at.trusted &= tag.as_deref() != Some("!unsafe");
        let value = read(self, tag.as_deref().filter(|&tag| tag != "!"), at)?;
        let value = self.input.place(value, at.offset, at.trusted);
        if let Some(name) = anchor {
            let (size, height) = (self.written + self.aliased - size_before, self.deepest - at.depth);
            if self.anchors.insert(name.clone(), Anchored { value: value.clone(), size, height }).is_some() {
                return Err(self.input.error(format!("the anchor '{name}' is defined twice"), at.offset));
            }
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn reach(&mut self, depth: usize, at: Position) -> Result<()> {
        self.input.admit(self.written, depth, at.offset)?;
        self.deepest = self.deepest.max(depth);
        Ok(())
    }

    fn alias(&mut self, name: &str, at: Position) -> Result<Value> {
        let Some(anchored) = self.anchors.get(name) else {
            let shown = if self.input.may_be_quoted() { name } else { "" };
            let error = self.input.error(format!("found undefined alias *{shown}"), at.offset);
            return Err(error.help("define the anchor first, or quote a value that starts with '*'"));
        };
        self.aliased += anchored.size;
        if self.aliased > MAX_ALIASED {
            let message = format!("Limit exceeded: aliases expand to more than {MAX_ALIASED} values");
            return Err(self.input.complaint(message, at.offset));
        }
        let value = if at.trusted { anchored.value.clone() } else { distrusted(&anchored.value) };
        self.reach(at.depth + anchored.height, at)?;
        Ok(value)
    }

    fn scalar(&mut self, tag: Option<&str>, text: &str, plain: bool, at: Position) -> Result<Value> {
        self.written += text.len() / BYTES_PER_VALUE;
        let kind = match tag {
            None if !plain => Type::Str,
            None if self.input.types == Types::Kubernetes => return Ok(scalar::as_kubectl_reads(text)),
            None => Type::of_plain(text),
            // Ansible guesses the type under this tag even inside quotes.
            Some("!unsafe") if self.input.file.is_some() => Type::of_plain(text),
            Some(tag @ ("!vault" | "!vault-encrypted")) => {
                return self.input.vaulted(text, at.offset).ok_or_else(|| self.misplaced(tag, at));
            }
            Some(tag) => tag.strip_prefix(STANDARD_TAG).and_then(Type::named).ok_or_else(|| self.misplaced(tag, at))?,
        };
        kind.read(text).ok_or_else(|| {
            let error = self.input.error(format!("this is not a valid {}", kind.description()), at.offset);
            error.help("put it in quotes if it is meant as text")
        })
    }

    fn list(&mut self, tag: Option<&str>, at: Position) -> Result<Value> {
        let kind = self.collection_tag(tag, &["seq", "omap", "pairs"], at)?;
        let mut items = Vec::new();
        while let Some((event, at)) = self.next_member(at)? {
            let item = self.node(event, at)?;
            items.push(if kind == "seq" { item } else { pair(&item)? });
        }
        Ok(items.into())
    }

    fn map(&mut self, tag: Option<&str>, at: Position) -> Result<Value> {
        let kind = self.collection_tag(tag, &["map", "python/dict", "set"], at)?;
        let (mut merged, mut own) = (Map::new(), Map::new());
        while let Some((event, key_at)) = self.next_member(at)? {
            let merges = matches!(&event, Event::Scalar { text, plain: true, .. } if text == "<<");
            let key = self.key(event, key_at)?;
            let (event, offset) = self.next_event()?;
            let value = self.node(event, at.child(offset))?;
            if merges {
                merge(&mut merged, &value)?;
            } else if own.insert(key.clone(), value).is_some() {
                self.duplicate(&key)?;
            }
        }
        if !merged.is_empty() {
            merged.update(&own);
            own = merged;
        }
        Ok(if kind == "set" { own.keys().cloned().collect() } else { own.into() })
    }

    fn key(&mut self, event: Event, at: Position) -> Result<Value> {
        let key = self.node(event, at)?;
        if matches!(key.kind, Kind::List(_) | Kind::Map(_)) {
            return Err(advice::unusable_key(at.offset, self.input));
        }
        Ok(as_key(key))
    }

    fn duplicate(&self, key: &Value) -> Result<()> {
        let complaint = key.error(format!("Found duplicate mapping key {}.", key.repr()));
        match self.input.file.as_ref().map(|file| file.duplicate_keys).unwrap_or_default() {
            DuplicateKeys::Error => return Err(complaint),
            DuplicateKeys::Warn => warn(complaint.help("Using last defined value only.")),
            DuplicateKeys::Ignore => {}
        }
        Ok(())
    }

    /// Which of the `allowed` standard tags this is. The first is the default.
    fn collection_tag(&self, tag: Option<&str>, allowed: &[&'static str], at: Position) -> Result<&'static str> {
        match tag {
            None => Ok(allowed[0]),
            Some("!unsafe") if self.input.file.is_some() => Ok(allowed[0]),
            Some(tag) => {
                let found = allowed.iter().find(|&&name| tag.strip_prefix(STANDARD_TAG) == Some(name));
                found.copied().ok_or_else(|| self.misplaced(tag, at))
            }
        }
    }

    fn misplaced(&self, tag: &str, at: Position) -> Diagnostic {
        let shown = if self.input.may_be_quoted() { tag.replace(STANDARD_TAG, "!!") } else { "!".into() };
        self.input
            .error(format!("the tag '{shown}' is unknown, or does not fit this value"), at.offset)
            .help("quote a value that starts with '!'")
    }
}

/// In a list of mappings to merge, the first wins.
fn merge(into: &mut Map, from: &Value) -> Result<()> {
    for source in from.as_list().unwrap_or(std::slice::from_ref(from)).iter().rev() {
        let problem = "YAML parsing failed: '<<' merges a mapping or a list of mappings";
        into.update(source.as_map().ok_or_else(|| source.error(problem))?);
    }
    Ok(())
}

/// An item of `!!omap` or `!!pairs`.
fn pair(item: &Value) -> Result<Value> {
    match item.as_map().filter(|map| map.len() == 1).and_then(|map| map.first()) {
        Some((key, value)) => Ok(Value::from(vec![key.clone(), value.clone()]).at(item.origin)),
        None => Err(item.error("YAML parsing failed: expected a mapping with one key")),
    }
}

fn distrusted(value: &Value) -> Value {
    let kind = match &value.kind {
        Kind::List(items) => Kind::List(items.iter().map(distrusted).collect::<Vec<_>>().into()),
        Kind::Map(map) => {
            Kind::Map(map.iter().map(|(key, item)| (distrusted(key), distrusted(item))).collect::<Map>().into())
        }
        scalar => scalar.clone(),
    };
    Value { kind, marks: value.marks.inherited(), origin: value.origin }
}
