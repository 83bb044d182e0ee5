//! An action plugin, whose calls to modules, commands and transfers come back to our connection.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::packing::Packer;
use super::{Foreign, module};
use crate::actions::{ActionError, Invocation, TaskResult, Verbosity};
use crate::clients::python::{self, Conversation, Fork, Heard, Raised, Reach};
use crate::data::{Diagnostic, Kind, Map, Value, json};
use crate::modules::python::{PUT, outcome_of};
use crate::transport::{Payload, TransportError};

type Ran<T> = Result<T, ActionError>;

pub async fn run(invocation: &Invocation<'_>, task: &Foreign<'_>, plugin: &str) -> Ran<TaskResult> {
    let keywords = Map::new()
        .with("check_mode", invocation.check)
        .with("diff", invocation.diff)
        .with("no_log", task.no_log)
        .with("async_val", task.background.unwrap_or_default() as i64);
    let arguments = Map::new()
        .with("name", task.module.declaration.name)
        .with("arguments", invocation.args.clone())
        .with("keywords", keywords)
        .with("is_local", invocation.host.is_controller()?);
    invocation.host.take_turn().await;
    python::share_passwords(invocation.templar.loader())?;
    let mut conversation = Conversation::new(Some(Reach { templar: invocation.templar, scope: invocation.scope }));
    let mut fork = Fork::start(&mut conversation, plugin, arguments).await?;
    loop {
        match fork.next(&mut conversation).await? {
            Heard::End(Ok(result)) => return task_result(&result, invocation.diff),
            Heard::End(Err(Raised { diagnostic, is_unreachable: true })) => {
                return Err(TransportError::Unreachable(diagnostic.message).into());
            }
            Heard::End(Err(raised)) => return Err(raised.diagnostic.into()),
            Heard::Reply(line) => fork.say(&line).await?,
            Heard::Question(question, arguments) => {
                let answer = answer(invocation, task, &question, &arguments).await.map_err(|error| Raised {
                    is_unreachable: matches!(error, ActionError::Transport(TransportError::Unreachable(_))),
                    diagnostic: Diagnostic::new(error.to_string()),
                });
                fork.say(&conversation.answer(answer)).await?;
            }
            Heard::Notice(text) if !task.no_log => invocation.console.say(&text),
            Heard::Notice(_) | Heard::Nothing => {}
        }
    }
}

async fn answer(invocation: &Invocation<'_>, task: &Foreign<'_>, question: &str, arguments: &Value) -> Ran<Value> {
    let argument = |name| arguments.get(name).cloned().unwrap_or_default();
    // A plugin's commands and transfers are real even in check mode, which it is left to respect.
    let call = async |module, fields: Map, payloads| {
        let result = invocation.host.call_directly(module, json::to_fields(&fields), payloads).await?;
        match result.fields.get("msg").filter(|_| result.failed && !result.fields.contains_key("rc")) {
            Some(message) => Err(ActionError::from(Diagnostic::new(message.to_string()))),
            None => Ok(result.fields),
        }
    };
    Ok(match question {
        "module" => {
            let (name, given) = (argument("module").to_text(), argument("arguments"));
            let file = invocation.shared.get::<Packer>().resolve(&name)?.file;
            let arguments = &given.as_map().cloned().unwrap_or_default();
            let task = Foreign { background: task.background.filter(|_| argument("background").is_truthy()), ..*task };
            let request = module::Request { name: &name, file, arguments, check: argument("check").is_truthy() };
            in_ansibles_shape(module::run(invocation, &task, request).await?).into()
        }
        "execute" => {
            let fields = Map::new().with("cmd", argument("command")).with("stdin", argument("input"));
            call("shell", fields.with("stdin_add_newline", false).with("strip_empty_ends", false), Vec::new())
                .await?
                .into()
        }
        "put" => {
            let content = Payload::File((*argument("source").to_text()).into());
            call(PUT.declaration.name, Map::new().with("path", argument("destination")), vec![content]).await?.into()
        }
        "fetch" => {
            let fields = call("slurp", Map::new().with("src", argument("source")), Vec::new()).await?;
            let content = STANDARD.decode(&*fields.get("content").map(Value::to_text).unwrap_or_default());
            Kind::Bytes(content.map_err(|error| Diagnostic::new(error.to_string()))?.into()).into()
        }
        "reset" => invocation.host.disconnect().await.map(|()| Value::NULL)?,
        _ => return Err(Diagnostic::new(format!("an action plugin cannot {question}")).into()),
    })
}

fn in_ansibles_shape(result: TaskResult) -> Map {
    let mut map = result.fields.with("changed", result.changed);
    let flags = [("failed", result.failed), ("skipped", result.skipped)];
    map.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (name.into(), true.into())));
    map.extend(result.facts.map(|facts| ("ansible_facts".into(), facts.into())));
    for stream in ["stdout", "stderr"] {
        let lines = map.get(stream).and_then(Value::as_str).map(|text| text.lines().collect::<Value>());
        map.extend(lines.map(|lines| (format!("{stream}_lines").into(), lines)));
    }
    map
}

fn task_result(returned: &Value, wants_diffs: bool) -> Ran<TaskResult> {
    let wrong = || Diagnostic::new(format!("the action plugin returned a {}, not a dict", returned.type_name()));
    let map = returned.as_map().ok_or_else(wrong)?;
    let mut result = TaskResult::from(outcome_of(json::to_fields(map), wants_diffs));
    // JSON has dropped the marks.
    for (name, value) in result.fields.iter_mut() {
        *value = map.get(name).unwrap_or(value).clone();
    }
    result.facts = map.get("ansible_facts").and_then(Value::as_map).cloned();
    let says = |name: &str| map.get(name).is_some_and(Value::is_truthy);
    result.is_secret = says("_ansible_no_log");
    result.verbosity = if says("_ansible_verbose_always") { Verbosity::Always } else { Verbosity::Normal };
    Ok(result)
}
