//! Ever longer pauses between tries, up to a limit on their whole time.

use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Patience {
    start: Instant,
    limit: Duration,
    pause: Duration,
}

impl Patience {
    pub fn new(limit: Duration) -> Patience {
        Patience::since(Instant::now(), limit)
    }

    pub fn since(start: Instant, limit: Duration) -> Patience {
        Patience { start, limit, pause: FIRST_PAUSE }
    }

    /// False, at once, when the time is up. The pauses vary, so that rivals for a lock do not return together.
    pub async fn wait(&mut self) -> bool {
        let left = self.limit.saturating_sub(self.start.elapsed());
        if !left.is_zero() {
            tokio::time::sleep(self.pause.mul_f64(rand::random_range(0.75..1.25)).min(left)).await;
            self.pause = self.pause.mul_f64(1.5).min(LONGEST_PAUSE);
        }
        !left.is_zero()
    }
}
