//! The system calls that differ between Linux, which hosts run, and macOS, where only the controller does.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

pub use system::*;

/// The first argument of a controller that is to serve as its own machine's helper, where none is embedded for that.
pub const HELPER_FLAG: &str = "--as-helper";
