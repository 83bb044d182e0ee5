//! `ping`.

use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, parameters};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("ping", Effects::None, "Checks that modules can run on the host."),
    run,
};

parameters! {
    struct Args {
        /// What to return as `ping`. The word `crash` makes the task fail instead.
        data: String = "pong",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { data } = context.arguments()?;
    if data == "crash" {
        return Err(Failure::new("Task failed: Module failed: boom"));
    }
    Ok(Outcome::new(false).with("ping", data))
}
