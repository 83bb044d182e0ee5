//! `proxmox_vm`. Every task is first rehearsed on a model of the VM. That is all of check mode, and it lets a real
//! run refuse what cannot work before its first write.

mod args;
mod change;
mod cloud_init;
mod converge;
mod creation;
mod devices;
mod ledger;
mod lookup;
mod model;
mod outcome;
mod setting;
mod wanted;

pub use ledger::Ledger;

use super::THROUGH_API;
use super::session::{Gate, Session};
use crate::actions::{Action, ActionError, Invocation, TaskResult};
use crate::modules::framework::{Declaration, Effects};
use args::Args;
use converge::{Convergence, Mode};
use wanted::Wanted;

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "proxmox_vm",
        Effects::Converges,
        "Creates or clones a Proxmox VE virtual machine, and brings it to the given configuration and state. \
         What the task does not mention is left alone.",
    ),
    free_form: None,
    conduct: THROUGH_API,
    run: |invocation| Box::pin(run(invocation)),
};

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    let wanted = Wanted::new(&args)?;
    let session = Session::open(invocation, &args.session).await?;
    let mut convergence = Convergence::run(&session, &wanted, Mode::Rehearsal).await?;
    if convergence.changed && invocation.check {
        session.cluster.ledger.predict(convergence.before.as_ref(), convergence.after.as_ref());
    } else if convergence.changed {
        let _turn = session.enter(Gate::Change(wanted.to_string())).await;
        convergence = Convergence::run(&session, &wanted, Mode::Real).await?;
    }
    Ok(outcome::report(&convergence).await?)
}
