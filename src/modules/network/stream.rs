//! The host's half of a connection that the controller makes through it.

use std::time::Duration;

use super::http::connect;
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, Module, Result, os_error, parameters,
};
use crate::wire::Outcome;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("stream.open", Effects::None, "Joins the controller to a TCP port."),
    run,
};

parameters! {
    struct Args {
        /// A name or an address.
        host: String,
        /// The port.
        port: i64,
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { host, port } = context.arguments()?;
    let port = u16::try_from(port).map_err(|_| Failure::new(format!("{port} is no port")))?;
    let socket = connect(&host, port, CONNECT_TIMEOUT).map_err(|error| Failure::new(os_error(&error)))?;
    context.controller.relay(&socket).could_not("relay to", host)?;
    Ok(Outcome::new(false))
}
