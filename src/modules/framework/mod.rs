//! What every module is made of: a declaration, typed arguments, a context and an outcome.

mod arguments;
mod coercion;
mod context;
mod controller;
mod declaration;
mod environment;
mod macros;
mod outcome;
mod process;

pub use arguments::{Arguments, Given, at_least_one, at_most_one, split_words};
pub use coercion::{Argument, Mismatch, python_str};
pub use context::{Context, Module};
pub use controller::{Cancellation, Controller, PayloadSink};
pub use declaration::{Declaration, Effects, Parameter, ParameterType};
pub use environment::{Environment, HostPath};
pub(crate) use macros::{choices, parameters};
pub use outcome::{Explain, Failure, Result, os_error};
pub use process::{OUTPUT_LIMIT, Output, Process, spawn_alone};
