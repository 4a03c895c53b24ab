//! Waits for what a cluster does in its own time.

use std::thread;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it can be generous enough for a loaded machine.
pub const DEADLINE: Duration = Duration::from_mins(3);

/// Polls until `attempt` gives a value. `what` completes "timed out waiting for".
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "timed out waiting for {what}");
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}
