//! The host-side request loop.
