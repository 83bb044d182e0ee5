//! Moving hosts through plays, blocks, includes and handlers.

pub mod batch;
pub mod effects;
pub mod handlers;
pub mod includes;
pub mod meta;
pub mod plan;
pub mod preflight;
pub mod prompts;
pub mod round;
pub mod run;
pub mod setters;
pub mod start_at;
pub mod walk;
