//! Roles: their variables, their dependencies, and their place in a play.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::keyword::Reach;
use super::reader::{Loaded, expect_list, expect_map};
use super::role_files::RoleFolder;
use super::{Keyword, Level, LoadError, Reader, RoleRequest, Step, Task};
use crate::data::{Map, Value};

const META_KEYS: [&str; 5] = ["allow_duplicates", "argument_specs", "collections", "dependencies", "galaxy_info"];

/// One use of a role.
pub struct Role {
    pub name: Arc<str>,
    pub collection: Option<String>,
    pub path: PathBuf,
    /// The role that depends on this one or included it.
    pub parent: Option<Rc<Role>>,
    /// It came from `include_role` or `import_role`.
    pub is_included: bool,
    /// The rest of the play sees its defaults and variables.
    pub is_public: bool,
    pub allows_duplicates: bool,
    /// Equal for two uses of which a host runs only the first.
    pub identity: Value,
    pub defaults: Arc<Map>,
    pub vars: Arc<Map>,
    /// The `vars` keyword of this use.
    pub call_vars: Option<Arc<Map>>,
    /// The entries of this use that are no keywords.
    pub parameters: Arc<Map>,
    pub(super) collections: Vec<String>,
    dependencies: OnceCell<Vec<Rc<Role>>>,
}

impl Role {
    pub fn full_name(&self) -> String {
        self.collection
            .as_ref()
            .map_or_else(|| self.name.to_string(), |collection| format!("{collection}.{}", self.name))
    }

    /// This role and those that led to it, innermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Role> {
        std::iter::successors(Some(self), |role| role.parent.as_deref())
    }

    /// This role and its dependencies, the one whose variables win first.
    pub fn with_dependencies(&self) -> impl Iterator<Item = &Role> {
        std::iter::once(self).chain(self.dependencies().iter().rev().map(|dependency| &**dependency))
    }

    /// Direct and indirect, in the order in which they run.
    pub fn dependencies(&self) -> &[Rc<Role>] {
        self.dependencies.get().map_or(&[], Vec::as_slice)
    }
}

/// One entry of `roles` or `dependencies`, or an include.
struct Use<'a> {
    name: Value,
    level: Level,
    parameters: Map,
    request: Option<&'a RoleRequest<'a>>,
}

impl<'a> Use<'a> {
    /// The file that `tasks_from` or one of its kin names instead of `main`.
    fn chosen_file(&self, option: &str) -> Option<&'a Value> {
        self.request?.options.get(option).filter(|file| !file.is_null())
    }
}

impl Reader<'_> {
    /// Loads an entry of a play's `roles`.
    pub(super) fn listed_role(&self, entry: &Value, play: &Rc<Level>) -> Loaded<Vec<Step>> {
        let (role, steps) = self.role(self.role_entry(entry, play)?)?;
        play.play.add_role(role);
        Ok(steps)
    }

    pub(super) fn requested_role(&self, request: &RoleRequest, task: &Task, parent: &Rc<Level>) -> Loaded<Vec<Step>> {
        let level = Level { vars: task.level.vars.clone(), ..parent.child() };
        let name = request.name().clone();
        let name = if name.origin.is_some() { name } else { name.at(task.origin) };
        let (role, steps) = self.role(Use { name, level, parameters: Map::new(), request: Some(request) })?;
        parent.play.add_role(role);
        Ok(steps)
    }

    fn role_entry(&self, entry: &Value, parent: &Rc<Level>) -> Loaded<Use<'static>> {
        let mut level = parent.child();
        let mut parameters = Map::new();
        for (key, value) in entry.as_map().into_iter().flat_map(|entries| entries.iter()) {
            let name = key.to_text();
            if !["role", "name"].contains(&&*name) && !level.accept(&name, value, Reach::Block)? {
                parameters.set(key.clone(), value.clone());
            }
        }
        let of_source = entry.get("src").filter(|_| parent.role.is_some()).map(installed_name);
        let name = if entry.as_map().is_some() {
            entry.get("role").or(entry.get("name")).or(of_source.as_ref())
        } else {
            Some(entry)
        };
        let name = name.filter(|name| name.as_str().is_some() || name.as_int().is_some());
        let name =
            name.ok_or_else(|| entry.error("role definitions must contain a role name").help("write 'role: NAME'"))?;
        Ok(Use { name: self.render_early(name, parent)?, level, parameters, request: None })
    }

    fn role(&self, mut used: Use) -> Loaded<(Rc<Role>, Vec<Step>)> {
        used.level.check_depth(&used.name)?;
        let folder = self.find_role(&used.name, &used.level)?;
        let (tasks_from, handlers_from) = (used.chosen_file("tasks_from"), used.chosen_file("handlers_from"));
        let meta = folder.file("meta", None)?;
        check_meta(&meta)?;
        let role = Rc::new(self.describe(&mut used, &folder, &meta)?);
        let level = Rc::new(Level { role: Some(role.clone()), ..used.level });

        let mut steps = Vec::new();
        let (mut dependencies, mut tally) = (Vec::new(), super::steps::Tally::default());
        for entry in expect_list(meta.get("dependencies").unwrap_or(&Value::NULL), "'dependencies'")? {
            let (dependency, its_steps) = self.role(self.role_entry(entry, &level)?)?;
            dependencies.extend(dependency.dependencies().iter().cloned().chain([dependency.clone()]));
            tally.add(&its_steps, entry)?;
            steps.extend(its_steps);
        }
        role.dependencies.get_or_init(|| dependencies);

        let mut own = Vec::new();
        if used.request.and_then(|request| request.flag("rolespec_validate")) != Some(false) {
            own.extend(self.argument_check(&folder, &meta, tasks_from, &level)?);
        }
        self.add_handlers(&folder.file("handlers", handlers_from)?, &level)?;
        own.extend(self.steps(&folder.file("tasks", tasks_from)?, &level, false)?);
        steps.push(Step::Role(role.clone(), own));
        Ok((role, steps))
    }

    fn describe(&self, used: &mut Use, folder: &RoleFolder, meta: &Value) -> Loaded<Role> {
        let flag = |name: &str| used.request.and_then(|request| request.flag(name));
        let parent = used.level.role.clone();
        let depends_on_itself = |role: &Role| role.path == folder.path;
        if used.request.is_none() && parent.iter().any(|parent| dependents(parent).any(depends_on_itself)) {
            let error = used.name.error("A recursion loop was detected with the roles specified.");
            return Err(LoadError::Missing(error.help(format!("the role {} depends on itself", used.name))));
        }
        let call_vars = used.level.vars.take();
        let own_keyword =
            |keyword| used.level.keywords.iter().find(|(own, _)| *own == keyword).map(|(_, value)| value.clone());
        let identity = [
            folder.path.to_string_lossy().as_ref().into(),
            used.parameters.clone().into(),
            call_vars.clone().unwrap_or_default().into(),
            used.request.is_some().into(),
        ]
        .into_iter()
        .chain(
            [Keyword::When, Keyword::Tags]
                .map(|keyword| own_keyword(keyword).unwrap_or_default().as_items().iter().cloned().collect()),
        )
        .chain(
            ["tasks_from", "vars_from", "defaults_from", "handlers_from"]
                .map(|name| used.chosen_file(name).cloned().into()),
        );
        let listed = meta.get("collections").map_or(&[][..], Value::as_items).iter().map(Value::to_string);
        let is_static = used.request.is_none_or(|request| request.is_static);
        Ok(Role {
            identity: identity.collect::<Vec<Value>>().into(),
            name: folder.name.clone(),
            collections: folder.collection.iter().cloned().chain(listed).collect(),
            collection: folder.collection.clone(),
            path: folder.path.clone(),
            parent,
            is_included: used.request.is_some(),
            is_public: flag("public").unwrap_or(self.settings.private_role_vars.map_or(is_static, |private| !private)),
            allows_duplicates: match used.request {
                Some(_) => flag("allow_duplicates").unwrap_or(true),
                None => meta.get("allow_duplicates").and_then(Value::to_bool).unwrap_or(false),
            },
            defaults: folder.variables("defaults", used.chosen_file("defaults_from"))?,
            vars: folder.variables("vars", used.chosen_file("vars_from"))?,
            call_vars,
            parameters: Arc::new(std::mem::take(&mut used.parameters)),
            dependencies: OnceCell::new(),
        })
    }

    /// The task that checks a role's variables against its `argument_specs`, if it has one for this entry point.
    fn argument_check(
        &self,
        folder: &RoleFolder,
        meta: &Value,
        entry: Option<&Value>,
        level: &Rc<Level>,
    ) -> Loaded<Option<Step>> {
        let entry = entry.map_or("main".into(), Value::to_text);
        let own_file = folder.optional_file("meta", "argument_specs")?;
        let specs = own_file.as_ref().unwrap_or(meta).get("argument_specs");
        let (Some(spec), Some(role)) =
            (specs.and_then(|specs| specs.get(&entry)).filter(|spec| spec.is_truthy()), &level.role)
        else {
            return Ok(None);
        };
        let context = Map::new()
            .with("type", "role")
            .with("name", role.name.clone())
            .with("argument_spec_name", entry.clone())
            .with("path", role.path.to_string_lossy().as_ref());
        let title =
            spec.get("short_description").map_or(format!("'{entry}'"), |summary| format!("'{entry}' - {summary}"));
        let arguments =
            Map::new().with("provided_arguments", role.parameters.clone()).with("validate_args_context", context);
        Ok(Some(self.validation_task(spec, &title, arguments, true, level)?))
    }

    pub(super) fn validation_task(
        &self,
        spec: &Value,
        title: &str,
        arguments: Map,
        always: bool,
        level: &Rc<Level>,
    ) -> Loaded<Step> {
        let options = spec.get("options").filter(|options| !options.is_null()).cloned().unwrap_or(Map::new().into());
        let task = Map::new()
            .with("name", format!("Validating arguments against arg spec {title}"))
            .with("ansible.builtin.validate_argument_spec", arguments.with("argument_spec", options))
            .with("tags", always.then_some("always"));
        Ok(Step::Task(Rc::new(self.task(&Value::from(task).at(spec.origin), level, false)?)))
    }
}

/// The folder that Galaxy installs a dependency's `src` in: a role's name, or the last part of a repository's address.
fn installed_name(source: &Value) -> Value {
    let Some(address) = source.as_str().filter(|text| text.contains("://") || text.contains('@')) else {
        return source.clone();
    };
    let last = address.rsplit('/').next().and_then(|last| last.split(',').next()).unwrap_or_default();
    Value::from(last.trim_end_matches(".git").trim_end_matches(".tar.gz")).at(source.origin)
}

/// A role and those that depend on it, up to the nearest include, which may well repeat a role.
fn dependents(role: &Role) -> impl Iterator<Item = &Role> {
    std::iter::successors(Some(role), |role| role.parent.as_deref().filter(|_| !role.is_included))
}

fn check_meta(meta: &Value) -> Loaded<()> {
    if meta.is_null() {
        return Ok(());
    }
    let is_known = |name: &str| {
        META_KEYS.contains(&name) || ["name", "vars"].contains(&name) || Keyword::find(name, Reach::Play).is_some()
    };
    match expect_map(meta, "a role's meta/main.yml")?.keys().find(|key| !is_known(&key.to_text())) {
        Some(key) => {
            let error = key.error(format!("'{key}' is not a valid attribute for a RoleMetadata"));
            Err(error.suggest(&key.to_text(), META_KEYS).into())
        }
        None => Ok(()),
    }
}
