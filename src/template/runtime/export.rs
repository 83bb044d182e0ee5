//! Turns a template's result into plain data, rendering the members that nothing has read yet.

use super::limits::Layout;
use super::{Engine, Fault, Outcome, Reader, Slot, Val, limits, marks};
use crate::data::{Diagnostic, Kind, Map, Marks, Value};
use crate::template::is_template;

#[derive(Clone, Copy)]
pub struct Exporter<'a> {
    /// The marks for whatever was computed.
    seen: Marks,
    /// Decides whether an undefined part fails or becomes a note.
    judge: Option<&'a Engine>,
}

/// What rendering did to a piece of data.
enum Change {
    Same,
    Omitted,
    To(Value),
}

impl<'a> Exporter<'a> {
    pub fn strict() -> Exporter<'static> {
        Exporter { seen: marks::seen(), judge: None }
    }

    pub fn judged_by(engine: &'a Engine) -> Exporter<'a> {
        Exporter { seen: marks::seen(), judge: Some(engine) }
    }

    /// The whole result of a render. A container's members say for themselves whether they are secret.
    pub fn result(self, val: &Val) -> Outcome<Option<Value>> {
        let is_container = val.is_sequence() || matches!(val, Val::Dict(_));
        let placeholder = if self.seen.contains(Marks::PLACEHOLDER) { Marks::PLACEHOLDER } else { Marks::NONE };
        Ok(self.export(val)?.map(|value| value.marked(if is_container { placeholder } else { self.seen })))
    }

    /// Nothing stands for `omit`.
    pub fn export(self, val: &Val) -> Outcome<Option<Value>> {
        limits::spend(limits::MEMBER + limits::weight(val))?;
        let kind = match val {
            Val::Str(text) => {
                let marks = text.marks.unwrap_or(self.seen);
                return Ok(Some(Value { kind: Kind::Str(text.text.clone()), marks, origin: text.origin }));
            }
            Val::None => Kind::Null,
            Val::Bool(value) => Kind::Bool(*value),
            Val::Int(number) => Kind::Int(*number),
            Val::BigInt(number) => Kind::BigInt(number.clone()),
            Val::Float(number) => Kind::Float(*number),
            Val::Bytes(bytes) => Kind::Bytes(bytes.clone()),
            Val::Date(date) => Kind::Date(*date),
            Val::DateTime(moment) => Kind::DateTime(moment.clone()),
            Val::List(list) => match list.untouched() {
                Some((values, reader)) => return self.data(&Kind::List(values).into(), &reader),
                None => return self.list(list.slots()).map(Some),
            },
            Val::Tuple(items) => return self.list(items.iter().cloned().map(Slot::Ready).collect()).map(Some),
            Val::Dict(dict) => match dict.untouched() {
                Some((map, reader)) => return self.data(&map.into(), &reader),
                None => return self.map(dict.slots()).map(Some),
            },
            // A filter may take a range for a list, but a result may not be one.
            Val::Range(_) if self.judge.is_none() => return self.export(&val.members()?.into()),
            Val::Omit => return Ok(None),
            Val::Fault(fault) => return self.excuse(fault.clone()).map(Some),
            Val::Duration(_) | Val::Range(_) | Val::Object(_) => return Err(unstorable(val)),
        };
        Ok(Some(Value::from(kind).marked(self.seen)))
    }

    /// Renders everything inside data, and copies only what changes.
    pub fn data(self, value: &Value, reader: &Reader) -> Outcome<Option<Value>> {
        let rendered = self.change(value, reader)?.apply(value);
        Ok(rendered.map(|value| value.marked(reader.inherited)))
    }

    /// For the whole of what was exported, before anything prints or sends it.
    pub fn bounded(exported: Option<Value>) -> Outcome<Option<Value>> {
        exported.iter().try_for_each(|value| limits::check_size(value, Layout::default())).map(|()| exported)
    }

    fn excuse(self, fault: Fault) -> Outcome<Value> {
        match self.judge {
            Some(engine) => engine.excuse(fault).map(Value::from),
            None => Err(fault),
        }
    }

    fn slot(self, slot: &Slot) -> Outcome<Option<Value>> {
        match (slot, slot.unread()) {
            (Slot::Pending(pending), Some(value)) => {
                marks::note(pending.reader.inherited);
                self.data(value, &pending.reader)
            }
            _ => self.export(&slot.get()?),
        }
    }

    fn list(self, slots: Vec<Slot>) -> Outcome<Value> {
        let _level = limits::descend()?;
        slots.iter().filter_map(|slot| self.slot(slot).transpose()).collect()
    }

    fn map(self, slots: Vec<(Value, Slot)>) -> Outcome<Value> {
        let _level = limits::descend()?;
        let mut map = Map::new();
        for (key, slot) in slots {
            marks::note(key.marks);
            if let Some(value) = self.slot(&slot)? {
                map.set(key, value);
            }
        }
        Ok(map.into())
    }

    fn change(self, value: &Value, reader: &Reader) -> Outcome<Change> {
        marks::note(value.marks);
        let kind = match &value.kind {
            Kind::Str(_) if reader.context.is_some() && is_template(value) => return self.render(value, reader),
            Kind::Vaulted(_) => return self.render(value, reader),
            Kind::List(items) => self.changed_members(items.iter(), reader)?.map(|members| {
                let items: Vec<Value> = members.into_iter().flatten().collect();
                Kind::List(items.into())
            }),
            Kind::Map(map) => self.changed_members(map.values(), reader)?.map(|members| {
                let entries = map.keys().zip(members).filter_map(|(key, member)| Some((key.clone(), member?)));
                Kind::Map(entries.collect::<Map>().into())
            }),
            _ => None,
        };
        Ok(kind.map_or(Change::Same, |kind| Change::To(Value { kind, marks: value.marks, origin: value.origin })))
    }

    /// Every member as rendered, or nothing if none of them changed.
    fn changed_members<'v>(
        self,
        members: impl Iterator<Item = &'v Value> + Clone,
        reader: &Reader,
    ) -> Outcome<Option<Vec<Option<Value>>>> {
        let _level = limits::descend()?;
        let (mut rendered, mut work): (Option<Vec<_>>, _) = (None, 0);
        for (index, member) in members.clone().enumerate() {
            work += limits::MEMBER;
            let change = self.change(member, reader)?;
            if rendered.is_some() || !matches!(change, Change::Same) {
                let earlier = || members.clone().take(index).cloned().map(Some).collect();
                rendered.get_or_insert_with(earlier).push(change.apply(member));
            }
        }
        limits::spend(work).map(|()| rendered)
    }

    fn render(self, value: &Value, reader: &Reader) -> Outcome<Change> {
        let (result, seen) = marks::isolated(|| {
            let val = reader.read(value)?;
            Exporter { seen: marks::seen(), ..self }.result(&val)
        });
        marks::note(seen);
        Ok(match result.map_err(|fault| fault.or_origin(value.origin))? {
            Some(rendered) => Change::To(Value { origin: rendered.origin.or(value.origin), ..rendered }),
            None => Change::Omitted,
        })
    }
}

fn unstorable(val: &Val) -> Fault {
    let help = match val {
        Val::Range(_) => "pass it through `list`",
        _ if val.is_no_else() => "give the inline `if` an `else`",
        _ if val.as_object().is_some_and(|object| object.is_callable()) => "call it, or write ['name'] for a key",
        _ => "pass it through `string`",
    };
    let complaint = Diagnostic::new(format!("Type '{}' is unsupported for variable storage.", val.type_name()));
    Fault::explained(complaint.context("Error rendering template").help(help))
}

impl Change {
    fn apply(self, original: &Value) -> Option<Value> {
        match self {
            Change::Same => Some(original.clone()),
            Change::Omitted => None,
            Change::To(value) => Some(value),
        }
    }
}

impl Val {
    /// The value as data, for a filter that hands it to a serializer.
    pub fn to_data(&self) -> Outcome<Value> {
        self.to_data_for(Layout::default())
    }

    pub fn to_data_for(&self, layout: Layout) -> Outcome<Value> {
        let data = Exporter::strict().export(self)?.ok_or_else(|| Fault::new("omit has no value"))?;
        limits::check_size(&data, layout).map(|()| data)
    }
}
