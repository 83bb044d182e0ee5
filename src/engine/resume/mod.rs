//! Going on with a run that failed or was interrupted.

pub mod history;
pub mod journal;
pub mod replay;
pub mod saving;
