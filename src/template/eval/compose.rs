//! Templates that use other templates: `include`, `import`, `extends` and blocks.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Closure, Eval, Frame, Object, Output};
use crate::data::{Diagnostic, Marks};
use crate::template::runtime::{Fault, Outcome, Val, fail, limits, marks};
use crate::template::search;
use crate::template::syntax::Site;
use crate::template::syntax::tree::{Block, Expr, Imported, Name};

/// A template and those that it extends.
pub struct Page {
    top: Rc<Frame>,
    /// The child's blocks come before its parent's.
    blocks: RefCell<Vec<(Rc<Block>, Site)>>,
    parent: RefCell<Option<Site>>,
}

impl Page {
    pub fn new(top: Rc<Frame>) -> Rc<Page> {
        Rc::new(Page { top, blocks: RefCell::default(), parent: RefCell::default() })
    }

    fn add_blocks(&self, site: &Site) {
        self.blocks.borrow_mut().extend(site.template.blocks.iter().map(|block| (block.clone(), site.clone())));
    }

    fn block(&self, name: &str, level: usize) -> Option<(Rc<Block>, Site)> {
        self.blocks.borrow().iter().filter(|(block, _)| &*block.name == name).nth(level).cloned()
    }
}

impl Closure {
    /// `self.name`, or `super` from one level further down.
    pub fn block(&self, name: &str, level: usize) -> Option<Val> {
        let (block, _) = self.page.block(name, level)?;
        Some(Object::Block { name: block.name.clone(), level, closure: self.clone() }.into())
    }
}

impl<'a> Eval<'a> {
    /// Renders this template, and then whichever it extends.
    pub fn page(&self, output: &mut Output) -> Outcome<()> {
        self.at.page.add_blocks(&self.at.site);
        self.body(&self.at.site.template.body, output)?;
        let Some(site) = self.at.page.parent.take() else { return Ok(()) };
        let _level = limits::descend()?;
        Eval { run: self.run, at: Closure { site, ..self.at.clone() } }.page(output)
    }

    /// After `extends`, a template puts out nothing by itself.
    pub fn only_defines(&self) -> bool {
        self.at.page.parent.borrow().is_some()
    }

    /// A frame whose output is wanted even after `extends`.
    pub fn detached(&self) -> Eval<'a> {
        let mut inner = self.nested();
        if self.only_defines() {
            inner.at.page = Rc::new(Page {
                parent: None.into(),
                top: self.at.page.top.clone(),
                blocks: self.at.page.blocks.clone(),
            });
        }
        inner
    }

    pub fn extend(&self, name: &Expr) -> Outcome<()> {
        match self.at.page.parent.replace(Some(self.load(name)?)) {
            Some(_) => fail!("extended multiple times"),
            None => Ok(()),
        }
    }

    pub fn block(&self, name: &Name, level: usize, scoped: bool, output: &mut Output) -> Outcome<()> {
        let _level = limits::descend()?;
        let page = &self.at.page;
        let Some((block, site)) = page.block(name, level).filter(|(block, _)| !block.required) else {
            fail!("Required block '{name}' not found");
        };
        let frame = if scoped { &self.at.frame } else { &page.top }.clone();
        let closure = Closure { site, frame, page: page.clone() };
        let inner = self.enter(&closure);
        let orphan = || Val::Fault(Fault::undefined(format!("there is no parent block called '{name}'.")));
        inner.at.frame.set("super".into(), closure.block(name, level + 1).unwrap_or_else(orphan));
        inner.body(&block.body, output).map(drop)
    }

    pub fn include(&self, name: &Expr, ignore_missing: bool, with_context: bool, output: &mut Output) -> Outcome<()> {
        let names = self.expression(name)?;
        if ignore_missing && self.find(&names)?.is_err() {
            return Ok(());
        }
        self.render_other(self.compile(&self.find(&names)??)?, with_context, output).map(drop)
    }

    pub fn import(&self, name: &Expr, imported: &Imported, with_context: bool) -> Outcome<()> {
        let exports = self.render_other(self.load(name)?, with_context, &mut Output::new(&self.run.context.engine))?;
        match imported {
            Imported::Module(alias) => self.at.frame.set(alias.clone(), Object::Module(exports).into()),
            Imported::Names(names) => {
                for (name, alias) in names {
                    let message = || format!("the imported template does not export the requested name '{name}'");
                    let val = exports.own(name).unwrap_or_else(|| Val::Fault(Fault::undefined(message())));
                    self.at.frame.set(alias.clone(), val);
                }
            }
        }
        Ok(())
    }

    /// Gives back what the other template assigned.
    fn render_other(&self, site: Site, with_context: bool, output: &mut Output) -> Outcome<Rc<Frame>> {
        let _level = limits::descend()?;
        let frame = if with_context { self.at.frame.child() } else { Frame::root(false) };
        Eval::start(self.run, site, frame.clone()).page(output)?;
        Ok(frame)
    }

    fn load(&self, name: &Expr) -> Outcome<Site> {
        self.compile(&self.find(&self.expression(name)?)??)
    }

    /// The first of one or more names that exists. The inner error says that none does.
    fn find(&self, names: &Val) -> Outcome<Result<PathBuf, Diagnostic>> {
        let names = if names.is_sequence() { names.items()? } else { vec![names.clone()] };
        let names = names.iter().map(Val::expect_str).collect::<Outcome<Vec<_>>>()?;
        let context = self.run.context;
        let folders = context.folders.clone().unwrap_or_else(|| [search::base_folder(&context.scope)].into());
        // As in Jinja, a name cannot lead out of the folders.
        let inside = names.iter().filter(|name| name.split('/').all(|part| part != ".."));
        let mut paths = inside.flat_map(|name| folders.iter().map(|folder| folder.join(name.trim_start_matches('/'))));
        Ok(paths.find(|path| path.is_file()).ok_or_else(|| {
            let folders: Vec<_> = folders.iter().map(|folder| format!("'{}'", folder.display())).collect();
            Diagnostic::new(format!("'{}' not found in search paths: {}", names.join("', '"), folders.join(", ")))
        }))
    }

    fn compile(&self, path: &Path) -> Outcome<Site> {
        let engine = &self.run.context.engine;
        let source = engine.loader.read_source(path)?;
        marks::note(if source.is_secret() { Marks::SECRET } else { Marks::NONE });
        Site::of_file(&engine.cache, source, &self.at.site.template.dialect)
    }
}
