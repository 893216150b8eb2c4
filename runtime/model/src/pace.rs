use std::time::Duration;

use crate::Timestamp;

/// Keeps something to a rate, while it lets a burst through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// When all that was taken so far is paid for.
    paid_at: Option<Timestamp>,
}

impl Pace {
    /// When the next may be taken, if that is not `now`. A `burst`'s worth may be taken ahead.
    pub fn wait_until(self, burst: Duration, now: Timestamp) -> Option<Timestamp> {
        // Only a clock that has stepped back puts it further off than the slowest rate does.
        let is_plausible = |time: &Timestamp| time.since(now) <= Duration::from_secs(1);
        self.paid_at.map(|paid_at| paid_at - burst).filter(|time| *time > now).filter(is_plausible)
    }

    /// Takes one, or says how long to wait.
    pub fn admit(
        &mut self,
        per_second: u32,
        burst: Duration,
        now: Timestamp,
    ) -> Result<(), Duration> {
        self.wait_until(burst, now).map_or(Ok(()), |time| Err(time.since(now)))?;
        self.take(per_second, burst, now);
        Ok(())
    }

    pub fn take(&mut self, per_second: u32, burst: Duration, now: Timestamp) {
        let paid_at = self.paid_at.map_or(now, |paid_at| paid_at.clamp(now, now + burst));
        self.paid_at = Some(paid_at + Duration::from_secs(1) / per_second.max(1));
    }
}
