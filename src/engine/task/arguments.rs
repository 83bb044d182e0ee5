//! A task's arguments and environment, rendered for one host.

use super::looping::Job;
use crate::data::{Diagnostic, Map, Result, Value, warn};
use crate::modules::packages::package::MANAGERS;
use crate::playbook::{FREE_FORM, Keyword, Module, NativeModule, Operation};
use crate::settings::short_name;
use crate::template::is_template;

impl Job<'_> {
    pub fn module(&self) -> Result<Module> {
        let (action, catalog) = (&self.task.action, &self.engine.catalog);
        if let Operation::Module(module) = &self.task.operation {
            return Ok(module.clone());
        }
        let name = self.templar().render(action, &self.scope)?.unwrap_or_default().at(action.origin);
        catalog.find(&name.to_text(), &self.task.level).ok_or_else(|| catalog.unknown(&name))
    }

    /// From the lowest to the highest: `module_defaults`, a templated `args`, then what the task names itself.
    pub fn module_arguments(&self, module: NativeModule, unrendered: Option<&str>) -> Result<Map> {
        let written = &self.task.arguments;
        let mut layers = Vec::new();
        for module in self.manager_behind(module).into_iter().chain([module]) {
            layers.extend(self.module_defaults(module)?);
        }
        layers.extend(written.template.iter().cloned());
        let mut named = written.named.clone();
        match (&written.free_form, module.free_form) {
            (Some(words), Some(parameter)) if !named.contains_key(parameter) => named.set(parameter, words.clone()),
            (Some(words), Some(parameter)) => {
                return Err(words.error(format!("'{parameter}' and free-form text are mutually exclusive")));
            }
            (Some(template), None) if is_template(template) => layers.push(template.clone()),
            (Some(words), None) => return Err(module.refuse_free_form(words)),
            (None, _) => {}
        }
        let mut arguments = self.render_arguments(&module.full_name(), &layers, &named, unrendered)?;
        self.add_defaults_of_managers(module, &mut arguments)?;
        Ok(arguments)
    }

    pub fn include_arguments(&self) -> Result<Map> {
        let mut written = self.task.arguments.named.clone();
        // Its keywords are rendered by the tasks that it applies to.
        written.take("apply");
        written.extend(self.task.arguments.free_form.iter().map(|file| (FREE_FORM.into(), file.clone())));
        let action = format!("ansible.builtin.{}", short_name(&self.task.action.to_text()));
        self.render_arguments(&action, self.task.arguments.template.as_slice(), &written, None)
    }

    /// Each of `layers` is a map, or a template that gives one.
    fn render_arguments(&self, module: &str, layers: &[Value], named: &Map, unrendered: Option<&str>) -> Result<Map> {
        let mut arguments = Map::new();
        let mut gather = || -> Result<()> {
            for layer in layers {
                let rendered = self.templar().render(layer, &self.scope)?.unwrap_or(Map::new().into());
                let wrong =
                    || layer.error(format!("Task args must resolve to a 'dict' not '{}'.", rendered.type_name()));
                arguments.update(rendered.as_map().ok_or_else(wrong)?);
            }
            self.render_into(&mut arguments, named, unrendered)
        };
        gather().map_err(|error| error.context(format!("Finalization of task args for '{module}' failed")))?;
        Ok(arguments)
    }

    fn render_into(&self, arguments: &mut Map, written: &Map, unrendered: Option<&str>) -> Result<()> {
        for (name, value) in written.iter() {
            let rendered = match unrendered {
                Some(kept) if name.as_str() == Some(kept) => Ok(Some(value.clone())),
                _ => self.templar().render(value, &self.scope),
            };
            let rendered = rendered
                .map_err(|error| error.at(value.origin).context(format!("Error while resolving value for '{name}'")))?;
            match rendered {
                Some(rendered) => arguments.set(name.clone(), rendered),
                // `omit` removes a default too.
                None => drop(arguments.shift_remove(name)),
            }
        }
        Ok(())
    }

    /// `service` and `package` also take the defaults of the module for the manager that the host's facts name.
    fn manager_behind(&self, module: NativeModule) -> Option<NativeModule> {
        let fact = match module.declaration.name {
            "service" => "service_mgr",
            "package" => "pkg_mgr",
            _ => return None,
        };
        self.task.level.entries(Keyword::ModuleDefaults).first()?;
        match self.engine.catalog.find(self.vars.defined("ansible_facts")?.get(fact)?.as_str()?, &self.task.level)? {
            Module::Native(manager) => Some(manager),
            _ => None,
        }
    }

    /// Without facts only the host knows which manager `package` stands for, so it gets the defaults of each.
    fn add_defaults_of_managers(&self, module: NativeModule, arguments: &mut Map) -> Result<()> {
        if module.declaration.name != "package" || self.manager_behind(module).is_some() {
            return Ok(());
        }
        let mut all = Map::new();
        for name in MANAGERS.map(|manager| manager.declaration.name) {
            let Some(Module::Native(manager)) = self.engine.catalog.find(name, &self.task.level) else { continue };
            for defaults in self.module_defaults(manager)? {
                all.set(name, self.templar().render(&defaults, &self.scope)?);
            }
        }
        arguments.extend((!all.is_empty()).then(|| ("_defaults".into(), all.into())));
        Ok(())
    }

    /// An inner `module_defaults` replaces an outer one's whole entry. A module's own entry beats its group's.
    fn module_defaults(&self, module: NativeModule) -> Result<Vec<Value>> {
        let groups = self.engine.action(module).map_or(&[][..], |action| action.conduct.groups);
        let is_in =
            |group: &str| groups.contains(&group) || self.engine.catalog.is_in_group(module, group, &self.task.level);
        let is_for_group = |name: &Value| name.to_text().strip_prefix("group/").is_some_and(is_in);
        let is_for_module = |name: &Value| {
            let found = self.engine.catalog.find(&name.to_text(), &self.task.level);
            found.is_some_and(|found| found.interface().declaration.name == module.declaration.name)
        };
        let (mut of_groups, mut own) = (indexmap::IndexMap::new(), None);
        for entry in self.task.level.entries(Keyword::ModuleDefaults) {
            let defaults = entry
                .as_map()
                .ok_or_else(|| entry.error("'module_defaults' must be a dictionary or a list of them"))?;
            for (name, values) in defaults.iter() {
                if is_for_group(name) {
                    of_groups.insert(name, values);
                } else if is_for_module(name) {
                    own = Some(values);
                }
            }
        }
        Ok(of_groups.into_values().chain(own).filter(|values| !values.is_null()).cloned().collect())
    }

    pub fn environment(&self) -> Result<Vec<(String, String)>> {
        let mut environment = Map::new();
        for entry in self.task.level.entries(Keyword::Environment) {
            let Some(variables) = entry.as_map() else {
                let Some(rendered) = self.keywords().value_of("environment", Some(entry))? else { continue };
                match rendered.as_map() {
                    Some(variables) => environment.update(variables),
                    None => warn(
                        entry.error("could not parse environment value, skipping it").help("it must be a dictionary"),
                    ),
                }
                continue;
            };
            for (name, value) in variables.iter() {
                match self.keywords().render("environment", value) {
                    Err(error) if awaits_facts(&error) => {}
                    rendered => environment.extend(rendered?.map(|value| (name.clone(), value))),
                }
            }
        }
        Ok(environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }
}

/// `PATH: "{{ ansible_env.PATH }}:/opt"` on a play must not stop the task that gathers `ansible_env`.
fn awaits_facts(error: &Diagnostic) -> bool {
    error.undefined && ["ansible_env", "'env'"].iter().any(|name| error.message.contains(name))
}
