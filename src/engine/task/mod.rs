//! One task on one host, from its loop down to the call that is sent.

pub mod arguments;
pub mod attempt;
pub mod delegation;
pub mod live;
pub mod lookahead;
pub mod looping;
pub mod remote;
mod series;
pub mod target;
