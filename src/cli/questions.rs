//! `runbook explain` and `runbook inspect`.

use std::rc::Rc;

use clap::Parser;

use super::exit::{Exit, Failure};
use super::session::{Extras, Inputs};
use crate::data::Diagnostic;
use crate::report::answers;

/// Shows a variable's value on a host, and every definition that competed for it.
#[derive(Parser)]
#[command(infer_long_args = true)]
pub struct Explain {
    /// A host of the inventory
    host: String,
    /// The variable's name
    variable: String,
    /// A playbook, whose plays, roles and tasks then count too
    playbook: Option<String>,
    #[command(flatten)]
    inputs: Inputs,
}

/// Says, without connecting, which of a playbook's modules are native and what in it is not supported.
#[derive(Parser)]
#[command(infer_long_args = true)]
pub struct Inspect {
    /// The playbook
    playbook: String,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn explain(Explain { host, variable, playbook, inputs }: Explain) -> Result<Exit, Failure> {
    let engine = inputs.engine(Rc::new(inputs.settings()?), surveying(), Vec::new())?;
    let playbook = playbook.map(|name| engine.reading(|reader| reader.playbook(&name))).transpose()?;
    let found = engine.store().inventory().host(&host).ok_or_else(|| {
        let inventory = engine.store().inventory();
        Diagnostic::new(format!("there is no host named '{host}'"))
            .suggest(&host, inventory.hosts().map(|id| &**inventory.name(id)))
    })?;
    let explanations = engine.explain(found, &variable, playbook.as_ref())?;
    answers::explanations(&host, &variable, &explanations);
    let is_known =
        explanations.iter().any(|explanation| explanation.value.is_some() || !explanation.setters.is_empty());
    Ok(if is_known { Exit::Success } else { Exit::Error })
}

pub fn inspect(Inspect { playbook, inputs }: Inspect) -> Result<Exit, Failure> {
    let mut settings = inputs.settings()?;
    settings.inventory_unparsed_warning = false;
    let engine = inputs.engine(Rc::new(settings), surveying(), Vec::new())?;
    let inspection = engine.inspect(&engine.reading(|reader| reader.playbook(&playbook))?);
    answers::inspection(&inspection);
    Ok(if inspection.problems.is_empty() { Exit::Success } else { Exit::Error })
}

fn surveying() -> Extras {
    Extras { tolerates_unknown_modules: true, ..Extras::default() }
}
