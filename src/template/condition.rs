//! `when`, `until` and the like, which must come out as a boolean.

use super::runtime::{Context, Exporter, Fault, Outcome, Val, marks};
use super::syntax::Mode;
use crate::data::{Kind, Value, warn};

/// Evaluates text that is an expression without delimiters.
pub fn expression(context: &Context, text: &Value, mode: Mode) -> Outcome<Val> {
    if text.as_str().is_none() {
        return Err(Fault::explained(text.error(format!("Expressions must be strings, not '{}'.", text.type_name()))));
    }
    if !text.is_trusted() {
        let refusal = text.error("Encountered untrusted template or expression.");
        return Err(Fault::explained(refusal.help("only text written in your own files is ever evaluated")));
    }
    context.run(text, mode, &context.engine.cache.standard)
}

pub fn holds(context: &Context, condition: &Value) -> Outcome<bool> {
    marks::note(condition.marks);
    let broken = |message: &str| {
        let complaint = condition.error(message);
        if !context.engine.options.allow_broken_conditionals {
            return Err(Fault::explained(
                complaint.help("compare the value, or pass it through `bool` or `length > 0`"),
            ));
        }
        warn(complaint.help("this works only because allow_broken_conditionals is set"));
        Ok(())
    };
    let settle = |val: Val| Ok::<_, Fault>(Exporter::strict().result(&val)?.unwrap_or_else(|| "<<Omit>>".into()));
    let mut result = trimmed(condition.clone());
    let is_wrapped = result.as_str().is_some_and(|text| context.engine.cache.standard.encloses(text));
    let is_data = !matches!(result.kind, Kind::Null | Kind::Bool(_) | Kind::Str(_));
    if is_data {
        broken("Conditional expressions must be strings.")?;
    }
    if is_wrapped || is_data {
        result = trimmed(settle(context.reader().read(&result)?)?);
    }
    if result.is_null() || result.as_str() == Some("") {
        return broken("Empty conditional expressions are not allowed.").map(|()| true);
    }
    if result.as_str().is_some() {
        result = settle(expression(context, &result, Mode::Condition)?)?;
    }
    let truth = result.is_truthy();
    if result.as_bool().is_none() {
        let (shown, kind) = (Value::from(truth), result.type_name());
        let place = result.origin.or(condition.origin).map(|origin| format!(" at '{origin}'")).unwrap_or_default();
        let cause = format!("Conditional result ({shown}) was derived from value of type '{kind}'{place}.");
        broken(&format!("{cause} Conditionals must have a boolean result."))?;
    }
    Ok(truth)
}

pub fn trimmed(value: Value) -> Value {
    match value.as_str() {
        Some(text) if text.trim().len() < text.len() => Value { kind: Kind::Str(text.trim().into()), ..value },
        _ => value,
    }
}
