//! What a render works with: the state that lasts for the run, and the variables in scope.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::{Fault, Outcome, Reader, Val, limits, marks};
use crate::data::{Diagnostic, Loader, Marks, Value, warn};
use crate::template::syntax::{Cache, Dialect, Mode, Site};
use crate::template::{Options, Scope, eval};

pub struct Engine {
    pub loader: Rc<Loader>,
    pub options: Options,
    pub cache: Cache,
    /// The addresses of the templates being rendered and of their scopes. Meeting a pair again is a cycle.
    active: RefCell<Vec<(*const (), *const ())>>,
    leniency: RefCell<Option<Leniency>>,
    /// How many lookups of any kind have been asked for.
    pub lookups: Cell<u64>,
    /// How many lookups have run that may have had an effect.
    pub effects: Cell<u64>,
    pub forbids_effects: Cell<bool>,
}

struct Leniency {
    excuses: fn(&Fault) -> bool,
    excused: usize,
}

impl Engine {
    pub fn new(loader: Rc<Loader>, options: Options) -> Engine {
        let cache = Cache::new(&options.jinja2_extensions);
        Engine {
            loader,
            options,
            cache,
            active: RefCell::default(),
            leniency: RefCell::default(),
            lookups: Cell::new(0),
            effects: Cell::new(0),
            forbids_effects: Cell::new(false),
        }
    }

    /// Runs `work` so that the faults that `excuses` picks become notes in the result.
    pub fn leniently<T>(&self, excuses: fn(&Fault) -> bool, work: impl FnOnce() -> T) -> T {
        let outer = self.leniency.replace(Some(Leniency { excuses, excused: 0 }));
        let result = work();
        self.leniency.replace(outer);
        result
    }

    pub fn is_lenient(&self) -> bool {
        self.leniency.borrow().is_some()
    }

    /// The note that stands for a fault, if it is excused.
    pub fn excuse(&self, fault: Fault) -> Outcome<String> {
        let mut leniency = self.leniency.borrow_mut();
        let Some(leniency) = leniency.as_mut().filter(|leniency| (leniency.excuses)(&fault)) else { return Err(fault) };
        leniency.excused += 1;
        let note = format!("<< error {} - {} >>", leniency.excused, fault.message());
        warn(Diagnostic::from(fault).context("Encountered a template error"));
        Ok(note)
    }
}

#[derive(Clone)]
pub struct Context {
    pub engine: Rc<Engine>,
    pub scope: Scope,
    /// Where `include`, `import` and `extends` look, inside a template file.
    pub folders: Option<Rc<[PathBuf]>>,
}

impl Context {
    pub fn with_scope(&self, scope: Scope) -> Context {
        Context { scope, ..self.clone() }
    }

    pub fn reader(&self) -> Reader {
        Reader { context: Some(self.clone()), inherited: Marks::NONE }
    }

    /// Renders a string from YAML. An error comes back as a value.
    pub fn render(&self, template: &Value) -> Outcome<Val> {
        self.run(template, Mode::Inline, &self.engine.cache.standard)
    }

    pub fn run(&self, source: &Value, mode: Mode, dialect: &Rc<Dialect>) -> Outcome<Val> {
        let text = source.to_text();
        let identity = (Arc::as_ptr(&text).cast(), Rc::as_ptr(&self.scope).cast());
        if self.engine.active.borrow().contains(&identity) {
            let message = "Recursive loop detected in template: a variable depends on itself";
            return Err(Fault::fatal(message).or_origin(source.origin));
        }
        let _level = limits::descend().map_err(|fault| fault.or_origin(source.origin))?;
        self.engine.active.borrow_mut().push(identity);
        let (result, seen) = marks::isolated(|| {
            marks::note(source.marks);
            eval::run(self, &Site::compile(&self.engine.cache, &text, source.origin, mode, dialect)?)
        });
        self.engine.active.borrow_mut().pop();
        marks::note(seen);
        Ok(match Val::deferred(result).map_err(|fault| fault.or_origin(source.origin))? {
            Val::Str(mut text) => {
                text.marks = Some(text.marks.unwrap_or_default() | seen);
                text.origin = text.origin.or(source.origin);
                Val::Str(text)
            }
            Val::Fault(fault) => Val::Fault(fault.during(format_args!("Error rendering {}", mode.noun()))),
            val => val,
        })
    }
}
