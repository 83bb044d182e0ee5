//! How large input, and what is computed from it, may be. `docs/limits.md` states the figures.

use std::io::{self, Read};
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

/// Deeper values are refused, so that code that walks one cannot overflow the stack.
pub const MAX_NESTING: usize = 200;

/// Python refuses longer decimal numbers, since converting them takes quadratic time.
pub const MAX_DIGITS: usize = 4300;

/// Of the thread that loads and runs playbooks. Only what is used of it is ever committed.
pub const STACK_BYTES: usize = 256 << 20;

/// The limits that follow from how much memory there is. The default suits this process.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of a file that is parsed.
    pub source_bytes: usize,
    /// Of a computed value, and of any other file that is read whole.
    pub value_bytes: usize,
    /// In a computed list or a parsed text.
    pub items: usize,
    /// That a range in an inventory stands for.
    pub hosts: usize,
    /// That imports and dependencies bring together.
    pub tasks: usize,
    pub render_bytes: usize,
    pub render_steps: usize,
}

impl Limits {
    /// Low enough that a refusal comes before a failed allocation, which would end the process.
    pub fn for_memory(bytes: usize) -> Limits {
        let items = (bytes / 256).min(10_000_000);
        Limits {
            source_bytes: (bytes / 8).min(256 << 20),
            value_bytes: (bytes / 8).min(1 << 30),
            items,
            hosts: items / 10,
            tasks: items / 50,
            render_bytes: (bytes / 4).min(2 << 30),
            render_steps: 100_000_000,
        }
    }
}

impl Default for Limits {
    fn default() -> Limits {
        static OF_PROCESS: LazyLock<Limits> = LazyLock::new(|| {
            let caps = [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current);
            let cap = caps.min().and_then(|cap| cap.try_into().ok()).unwrap_or(usize::MAX);
            Limits::for_memory(cap.saturating_sub(STACK_BYTES))
        });
        *OF_PROCESS
    }
}

/// All of a stream, which may have no end. `expected` is its length if that is known, and 0 if not.
pub fn read_at_most(stream: impl Read, expected: u64, most: usize) -> io::Result<Vec<u8>> {
    let too_large =
        || io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than the limit of {} MiB", most >> 20));
    if expected > most as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize);
    let mut stream = stream.take(most as u64);
    stream.read_to_end(&mut bytes)?;
    // Apart from the rest, since one more byte would double the buffer.
    if bytes.len() == most && stream.into_inner().read(&mut [0])? > 0 { Err(too_large()) } else { Ok(bytes) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_just_reach_its_limit() {
        assert_eq!(read_at_most(&b"abc"[..], 0, 3).unwrap(), b"abc");
        assert_eq!(read_at_most(io::repeat(0), 0, 3).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
