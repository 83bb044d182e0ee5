//! One play, and reading it from its YAML.

use std::path::Path;
use std::rc::Rc;

use super::keyword::Reach;
use super::level::unknown_keyword;
use super::reader::{Loaded, expect_list, expect_map};
use super::{Keyword, Level, PlayShared, Reader, Step};
use crate::data::{Map, Origin, Result, Value};

/// What only the play as a whole has, and is rendered when it starts.
const OPTIONS: [&str; 7] =
    ["name", "hosts", "gather_facts", "force_handlers", "max_fail_percentage", "serial", "order"];
const GATHER_OPTIONS: [&str; 3] = ["gather_subset", "gather_timeout", "fact_path"];
const PARTS: [&str; 10] = [
    "pre_tasks",
    "roles",
    "tasks",
    "post_tasks",
    "handlers",
    "vars_files",
    "vars_prompt",
    "validate_argspec",
    "strategy",
    "user",
];
const PROMPT_KEYS: [&str; 9] =
    ["name", "prompt", "default", "private", "confirm", "encrypt", "salt_size", "salt", "unsafe"];

pub struct Play {
    pub level: Rc<Level>,
    pub origin: Option<Origin>,
    pub name: Option<Value>,
    pub hosts: Value,
    pub gather_facts: Option<Value>,
    pub force_handlers: Option<Value>,
    pub max_fail_percentage: Option<Value>,
    pub serial: Option<Value>,
    pub order: Option<Value>,
    pub strategy: Option<Value>,
    pub prompts: Vec<Prompt>,
    /// The implied task, for hosts that need it.
    pub gathering: Vec<Step>,
    /// `pre_tasks`, then roles with `tasks`, then `post_tasks`. Handlers run after each.
    pub sections: [Vec<Step>; 3],
}

/// One entry of `vars_prompt`, whose keys have been checked.
pub struct Prompt(pub Value);

/// What the `import_playbook` entries above a play give it.
#[derive(Clone, Default)]
pub(super) struct Imported {
    pub vars: Map,
    pub keywords: Vec<(Keyword, Value)>,
}

impl Reader<'_> {
    pub(super) fn play(&self, written: &Value, file: &Path, imported: &Imported) -> Loaded<Play> {
        let entries = expect_map(written, "a play")?;
        let level = Rc::new(play_level(entries, file, imported)?);
        let option = |name: &str| entries.get(name).filter(|value| !value.is_null()).cloned();
        let part = |name: &str| entries.get(name).unwrap_or(&Value::NULL);
        let hosts = check_hosts(written)?;

        let mut main = Vec::new();
        for entry in expect_list(part("roles"), "'roles'")? {
            main.extend(self.listed_role(entry, &level)?);
        }
        self.add_handlers(part("handlers"), &level)?;
        let mut first = Vec::from_iter(self.play_argument_check(entries, file, &level)?);
        first.extend(self.steps(part("pre_tasks"), &level, false)?);
        main.extend(self.steps(part("tasks"), &level, false)?);
        Ok(Play {
            origin: written.origin,
            name: option("name"),
            hosts,
            gather_facts: option("gather_facts"),
            force_handlers: option("force_handlers"),
            max_fail_percentage: option("max_fail_percentage"),
            serial: option("serial"),
            order: option("order"),
            strategy: option("strategy"),
            prompts: part("vars_prompt").as_items().iter().map(read_prompt).collect::<Result<_>>()?,
            gathering: vec![self.gathering_task(written, &level)?],
            sections: [first, main, self.steps(part("post_tasks"), &level, false)?],
            level,
        })
    }

    fn gathering_task(&self, play: &Value, level: &Rc<Level>) -> Result<Step> {
        let given = |name: &&'static str| Some((*name, play.get(name).filter(|value| !value.is_null())?.clone()));
        let task = Map::new()
            .with("name", "Gathering Facts")
            .with("ansible.builtin.gather_facts", GATHER_OPTIONS.iter().filter_map(given).collect::<Map>())
            .with("run_once", false)
            .with("tags", is_untagged(level).then_some("always"));
        Ok(Step::Task(Rc::new(self.task(&Value::from(task).at(play.origin), level, false)?)))
    }

    /// `validate_argspec` names an entry of `PLAYBOOK.meta.yml`; true means the play's name.
    fn play_argument_check(&self, play: &Map, file: &Path, level: &Rc<Level>) -> Loaded<Option<Step>> {
        let Some(wanted) = play.get("validate_argspec") else { return Ok(None) };
        let wanted = self.render_early(wanted, level)?;
        let name = match wanted.to_bool() {
            Some(true) => {
                play.get("name").ok_or_else(|| wanted.error("validate_argspec: true needs the play to have a name"))?
            }
            None if !wanted.is_null() => &wanted,
            _ => return Ok(None),
        };
        let name = self.render_early(name, level)?.to_text();
        let paths = ["meta.yml", "meta.yaml", "meta.json"].map(|extension| file.with_extension(extension));
        let path = paths.iter().find(|path| path.is_file()).unwrap_or(&paths[0]);
        let meta = self.templar.loader().load(path).map_err(|error| error.at(wanted.origin))?;
        let spec = meta.get("argument_specs").and_then(|specs| specs.get(&name));
        let spec =
            spec.ok_or_else(|| wanted.error(format!("No argument spec named '{name}' in {}", path.display())))?;
        let context = Map::new()
            .with("type", "play")
            .with("name", name.clone())
            .with("argument_spec_name", name.clone())
            .with("path", path.to_string_lossy().as_ref());
        let arguments = Map::new().with("validate_args_context", context);
        Ok(Some(self.validation_task(spec, &name, arguments, is_untagged(level), level)?))
    }
}

fn is_untagged(level: &Level) -> bool {
    level.entries(Keyword::Tags).is_empty()
}

fn play_level(entries: &Map, file: &Path, imported: &Imported) -> Result<Level> {
    let mut level = Level::root(PlayShared {
        directory: file.parent().unwrap_or(file).into(),
        vars_files: entries.get("vars_files").map_or(&[][..], Value::as_items).into(),
        ..PlayShared::default()
    });
    let own_keys = [&OPTIONS[..], &GATHER_OPTIONS, &PARTS].concat();
    for (key, value) in entries.iter() {
        let name = key.to_text();
        let name = if &*name == "user" && !entries.contains_key("remote_user") { "remote_user" } else { &name };
        if name == "user" {
            return Err(key.error("both 'user' and 'remote_user' are set for this play").help("remove 'user'"));
        }
        if !own_keys.contains(&name) && !level.accept(name, value, Reach::Play)? {
            let error = unknown_keyword(key, "Play", Reach::Play, &own_keys);
            let is_task_list = error.help.is_none() && !entries.contains_key("hosts");
            return Err(if is_task_list {
                error.help("a playbook is a list of plays, each with 'hosts' and 'tasks'")
            } else {
                error
            });
        }
    }
    level.keywords.extend(imported.keywords.iter().cloned());
    let mut vars = level.vars.take().unwrap_or_default();
    std::sync::Arc::make_mut(&mut vars).update(&imported.vars);
    level.play.vars.replace(vars);
    Ok(level)
}

fn check_hosts(play: &Value) -> Result<Value> {
    let hosts = play.get("hosts").ok_or_else(|| {
        play.error("The field 'hosts' is required but was not set.")
            .help("name the hosts to run on, as in 'hosts: all'")
    })?;
    match hosts.as_items().iter().find(|pattern| pattern.as_str().is_none()) {
        _ if !hosts.is_truthy() => Err(hosts.error("Hosts list cannot be empty. Please check your playbook")),
        Some(Value { kind: crate::data::Kind::Null, .. }) => {
            Err(hosts.error("Hosts list cannot contain values of 'None'. Please check your playbook"))
        }
        Some(odd) if hosts.as_list().is_some() => {
            Err(odd.error(format!("Hosts list contains an invalid host value: '{odd}'")))
        }
        Some(odd) => Err(odd.error("Hosts list must be a sequence or string. Please check your playbook.")),
        None => Ok(hosts.clone()),
    }
}

fn read_prompt(entry: &Value) -> Result<Prompt> {
    let entries = expect_map(entry, "an entry of 'vars_prompt'")?;
    if let Some(key) = entries.keys().find(|key| !PROMPT_KEYS.contains(&&*key.to_text())) {
        let error = key.error(format!("Invalid vars_prompt data structure, found unsupported key '{key}'"));
        return Err(error.suggest(&key.to_text(), PROMPT_KEYS));
    }
    if !entries.contains_key("name") {
        return Err(entry.error("Invalid vars_prompt data structure, missing 'name' key"));
    }
    Ok(Prompt(entry.clone()))
}
