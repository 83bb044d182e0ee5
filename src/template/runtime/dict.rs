//! A dictionary that is a view of a variable's data, of a scope or of the hosts until a template changes it.

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Context, Exporter, Outcome, Reader, Shared, Slot, Val, fail, limits};
use crate::data::{Kind, Map, Marks, Value};

type Slots = IndexMap<Value, Slot, foldhash::fast::RandomState>;

#[derive(Clone, Default)]
pub struct Dict(Shared<RefCell<Store>>);

#[derive(Default)]
struct Store {
    view: Option<View>,
    /// Every entry, or those of the view that have been read.
    slots: Slots,
}

#[derive(Clone)]
enum View {
    Data(Arc<Map>, Reader),
    Variables(Context),
    Hosts(Context),
}

impl View {
    fn slot(&self, key: &Value) -> Option<Slot> {
        match self {
            View::Data(map, reader) => map.get(key).map(|value| reader.slot(value)),
            View::Variables(context) if key.as_str() == Some("hostvars") => {
                Some(Val::Dict(Dict::hosts(context.clone())).into())
            }
            View::Variables(context) => context.scope.get(key.as_str()?).map(|value| context.reader().slot(&value)),
            View::Hosts(context) => {
                let scope = context.scope.of_host(key.as_str()?)?;
                Some(Val::Dict(Dict::variables(context.with_scope(scope))).into())
            }
        }
    }

    fn keys(&self) -> Vec<Value> {
        match self {
            View::Data(map, reader) => map.keys().map(|key| key.clone().marked(reader.inherited)).collect(),
            View::Variables(context) => context.scope.names().into_iter().map(Value::from).collect(),
            View::Hosts(context) => context.scope.host_names().as_items().to_vec(),
        }
    }
}

impl Dict {
    fn viewing(view: View) -> Dict {
        Dict(Shared::new(RefCell::new(Store { view: Some(view), slots: Slots::default() })))
    }

    pub fn over(map: Arc<Map>, reader: Reader) -> Dict {
        Dict::viewing(View::Data(map, reader))
    }

    pub fn variables(context: Context) -> Dict {
        Dict::viewing(View::Variables(context))
    }

    pub fn hosts(context: Context) -> Dict {
        Dict::viewing(View::Hosts(context))
    }

    pub fn of(slots: impl IntoIterator<Item = (Value, Slot)>) -> Dict {
        Dict(Shared::new(RefCell::new(Store { view: None, slots: slots.into_iter().collect() })))
    }

    pub fn from_pairs(pairs: impl IntoIterator<Item = (Val, Val)>) -> Outcome<Dict> {
        let slots: Outcome<Vec<_>> = pairs.into_iter().map(|(key, val)| Ok((key.to_key()?, val.into()))).collect();
        Ok(Dict::of(slots?))
    }

    pub fn named<'a>(fields: impl IntoIterator<Item = (&'a str, Val)>) -> Dict {
        Dict::of(fields.into_iter().map(|(name, val)| (name.into(), val.into())))
    }

    pub fn type_name(&self) -> &'static str {
        match self.0.borrow().view {
            Some(View::Hosts(_)) => "HostVars",
            Some(View::Variables(_)) => "HostVarsVars",
            _ => "dict",
        }
    }

    pub fn len(&self) -> usize {
        let store = self.0.borrow();
        match &store.view {
            None => store.slots.len(),
            Some(View::Data(map, _)) => map.len(),
            Some(View::Hosts(context)) => context.scope.host_names().as_items().len(),
            Some(view) => view.keys().len(),
        }
    }

    pub fn is_same(&self, other: &Dict) -> bool {
        self.0.is_same(&other.0)
    }

    pub fn slot(&self, key: &Value) -> Option<Slot> {
        let mut store = self.0.borrow_mut();
        if let Some(slot) = store.slots.get(key) {
            return Some(slot.clone());
        }
        let slot = store.view.as_ref()?.slot(key)?;
        store.slots.insert(key.clone(), slot.clone());
        Some(slot)
    }

    pub fn get(&self, key: &Val) -> Outcome<Option<Val>> {
        self.slot(&key.to_key()?).map(|slot| slot.get()).transpose()
    }

    /// A member that must be usable if it is there.
    pub fn field(&self, name: &str) -> Outcome<Option<Val>> {
        self.slot(&name.into()).map(|slot| slot.get()?.usable()).transpose()
    }

    fn raw_keys(&self) -> Vec<Value> {
        let store = self.0.borrow();
        store.view.as_ref().map_or_else(|| store.slots.keys().cloned().collect(), View::keys)
    }

    pub fn keys(&self) -> Vec<Val> {
        self.raw_keys().iter().map(Val::from_key).collect()
    }

    /// The entries, without rendering any.
    pub fn slots(&self) -> Vec<(Value, Slot)> {
        self.raw_keys().into_iter().filter_map(|key| self.slot(&key).map(|slot| (key, slot))).collect()
    }

    /// Undefined members are included.
    pub fn entries(&self) -> Outcome<Vec<(Val, Val)>> {
        limits::spend(0)?;
        self.slots().iter().map(|(key, slot)| Ok((Val::from_key(key), slot.get()?))).collect()
    }

    pub fn values(&self) -> Val {
        Val::List(super::List::of(self.slots().into_iter().map(|(_, slot)| slot).collect()))
    }

    /// The data behind a dictionary that nothing can have changed.
    pub fn untouched(&self) -> Option<(Arc<Map>, Reader)> {
        match &*self.0.borrow() {
            Store { view: Some(View::Data(map, reader)), slots } if slots.is_empty() => {
                Some((map.clone(), reader.clone()))
            }
            _ => None,
        }
    }

    pub fn edit<T>(&self, change: impl FnOnce(&mut Slots) -> T) -> T {
        if self.0.borrow().view.is_some() {
            let slots = self.slots().into_iter().collect();
            self.0.replace(Store { view: None, slots });
        }
        change(&mut self.0.borrow_mut().slots)
    }

    pub fn set(&self, key: &Val, val: Val) -> Outcome<()> {
        let key = key.to_key()?;
        self.edit(|slots| slots.insert(key, val.into()));
        Ok(())
    }
}

impl Val {
    /// A value that Python can hash. A tuple becomes a list, which could not be a key otherwise.
    pub fn to_key(&self) -> Outcome<Value> {
        match self {
            Val::List(_) | Val::Dict(_) => fail!("unhashable type: '{}'", self.type_name()),
            Val::Tuple(items) => {
                let _level = limits::descend()?;
                items.iter().map(Val::to_key).collect()
            }
            _ => Ok(Exporter::strict().export(self)?.unwrap_or_else(|| "<<Omit>>".into())),
        }
    }

    pub fn from_key(key: &Value) -> Val {
        match &key.kind {
            Kind::List(items) => Val::tuple(items.iter().map(Val::from_key)),
            _ => Reader { context: None, inherited: Marks::NONE }.read(key).unwrap_or_else(Val::Fault),
        }
    }
}
