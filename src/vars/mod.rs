//! Variable precedence: a stack of shared layers that is searched on demand, never a merged copy per task.

mod connection;
mod fact_cache;
mod facts;
mod magic;
mod place;
mod play;
mod reads;
mod scope;
mod store;

pub use connection::ConnectionVariable;
pub use facts::GATHERED_BY_PLAY;
pub use magic::{ANSIBLE_VERSION, RunInfo};
pub use place::Place;
pub use play::PlayVars;
pub use reads::Reads;
pub use scope::{Definition, TaskVars};
pub use store::{Store, Subject};
