//! `vars_prompt`.

use std::rc::Rc;
use std::sync::Arc;

use crate::data::{Diagnostic, Map, Marks, Result, Value, secrets, warn};
use crate::engine::{Engine, Event};
use crate::playbook::{Play, Prompt};
use crate::template::Scope;

impl Engine {
    pub(crate) async fn ask_for_variables(&self, play: &Play) -> Result<()> {
        for Prompt(written) in &play.prompts {
            let prompt = self.templar().render(written, &self.hostless_scope(&play.level)?)?.unwrap_or_default();
            let name = prompt.get("name").cloned().unwrap_or_default().to_text();
            if !self.store.is_extra_var(&name) {
                let answer = self.answer(&name, &prompt).await?;
                Arc::make_mut(&mut play.level.play.vars.borrow_mut()).set(name, answer);
            }
        }
        Ok(())
    }

    /// Takes each prompt's default, for a command that only lists or checks.
    pub fn assume_answers(&self, play: &Play) {
        for Prompt(prompt) in &play.prompts {
            let part = |key| prompt.get(key).cloned().unwrap_or_default();
            Arc::make_mut(&mut play.level.play.vars.borrow_mut()).set(part("name"), part("default"));
        }
    }

    async fn answer(&self, name: &str, prompt: &Value) -> Result<Value> {
        let option = |key: &str| prompt.get(key).filter(|value| !value.is_null());
        let flag = |key: &str| option(key).and_then(Value::to_bool);
        let is_private = flag("private").unwrap_or(true);
        let question = option("prompt").map_or(name.into(), Value::to_text);
        let question = option("default").map_or(format!("{question}: "), |default| format!("{question} [{default}]: "));
        let typed = loop {
            let typed = self.ask(question.clone(), !is_private).await;
            if typed.is_none()
                || flag("confirm") != Some(true)
                || self.ask(format!("confirm {question}"), !is_private).await == typed
            {
                break typed;
            }
            self.emit(Event::Notice("***** VALUES ENTERED DO NOT MATCH ****"));
        };
        if typed.is_none() {
            warn(Diagnostic::new("Not prompting as we are not in interactive mode"));
        }
        let is_given = typed.is_some() || option("default").is_some();
        let mut answer = match (typed, option("default")) {
            (None, default) => default.cloned().unwrap_or_default(),
            (Some(typed), Some(default)) if typed.is_empty() => default.clone(),
            (Some(typed), _) if flag("unsafe") == Some(true) => typed.into(),
            (Some(typed), _) => Value::trusted(typed, None),
        };
        // An answer is text, even when it is a default of another type, or none at all.
        if answer.as_str().is_none() {
            answer = Value::from(answer.to_text()).marked(answer.marks.inherited());
        }
        if let Some(scheme) = option("encrypt") {
            let inputs = Map::new().with("text", &*answer.to_text()).with("scheme", scheme.clone());
            let inputs = inputs.with("salt", option("salt").cloned()).with("size", option("salt_size").cloned());
            let hashing = Value::trusted("text | password_hash(scheme, salt, size)", scheme.origin);
            answer = self.templar().evaluate(&hashing, &(Rc::new(inputs) as Scope))?;
        }
        let is_private = is_private && is_given;
        secrets::note_all(if is_private { &answer } else { &Value::NULL });
        Ok(if is_private { answer.marked(Marks::SECRET) } else { answer })
    }
}
