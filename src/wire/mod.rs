//! What the controller and the helper say to each other.

mod call;

pub use call::{Call, Diff, Fields, Outcome};
