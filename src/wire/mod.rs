//! What the controller and the helper say to each other.

mod call;
mod census;
pub mod escalation;
pub mod frame;
pub mod handshake;
mod message;

pub use call::{Call, Diff, Fields, Outcome};
pub use message::{CHUNK, CallId, Pace, Piece, Posted, Progress, Reply, Request, WINDOW};

/// Locks state that every holder leaves consistent, so that one call's panic does not spread to the others.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
