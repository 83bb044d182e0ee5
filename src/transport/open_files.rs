//! Keeps connections within the open-file limit, so that the rest of the run can still open files.

use std::sync::Mutex;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::wire::lock;

pub const SOCKET: u64 = 1;
/// Three pipes, and the descriptor that tells when the process ends.
pub const PROCESS: u64 = 4;

static CLAIMED: Mutex<u64> = Mutex::new(0);

/// Descriptors that one connection holds until this is dropped.
pub struct Claim(u64);

#[derive(Debug, thiserror::Error)]
#[error(
    "the controller's limit of {0} open files leaves no room for another connection. \
     Raise the hard limit (`ulimit -Hn`), or take fewer hosts at a time with --limit"
)]
pub struct NoRoom(u64);

impl Claim {
    pub fn new(count: u64) -> Result<Claim, NoRoom> {
        let mut claimed = lock(&CLAIMED);
        let wanted = *claimed + count;
        // Small runs leave the limit alone, because local commands inherit it. A host in transfer has files open too.
        if soft_limit() < 256 + 4 * wanted {
            raise_limit();
        }
        let limit = soft_limit();
        if wanted + (limit / 4).clamp(32, 128) > limit {
            return Err(NoRoom(limit));
        }
        *claimed = wanted;
        Ok(Claim(count))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        *lock(&CLAIMED) -= self.0;
    }
}

fn soft_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

fn raise_limit() {
    /// macOS reports no hard limit, but may refuse more than this.
    const OPEN_MAX: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.maximum.or(limit.current.map(|current| current.max(OPEN_MAX)));
    // If this fails, the old limit stands.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}
