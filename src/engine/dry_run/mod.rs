//! A check run that reaches the end, and the plan that it closes with.

pub mod forecast;
pub mod pending;
pub mod planning;
