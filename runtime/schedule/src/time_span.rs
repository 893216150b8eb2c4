use std::{fmt, str::FromStr, time::Duration};

use jiff::{SignedDuration, Span, SpanRelativeTo};

/// A much longer one prints as more hours than the parser takes, so once stored it is unreadable.
const LONGEST: Duration = Duration::from_secs(40_000 * 365 * 86_400);

/// A length of elapsed time as people write it: `"250ms"`, `"1h 30m"`, `"2d"`. A day is 24 hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeSpan(Duration);

impl TimeSpan {
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn duration(self) -> Duration {
        self.0
    }
}

impl From<Duration> for TimeSpan {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

impl fmt::Display for TimeSpan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TimeSpanError {
    #[error(
        "{0:?} is not a length of time; write a number and a unit (ms, s, m, h, d or w), \
         such as \"30s\" or \"1h 30m\""
    )]
    Malformed(String),
    #[error("{0:?} has no fixed length, because months and years vary; write it in days")]
    Varies(String),
    #[error("{0:?} is negative; write a length of time without a sign")]
    Negative(String),
    #[error("{0:?} is over 40,000 years; write less")]
    TooLong(String),
}

impl FromStr for TimeSpan {
    type Err = TimeSpanError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let span: Span = text.trim().parse().map_err(|_| TimeSpanError::Malformed(text.into()))?;
        let signed = span
            .to_duration(SpanRelativeTo::days_are_24_hours())
            .map_err(|_| TimeSpanError::Varies(text.into()))?;
        match signed.try_into() {
            Ok(duration) if duration <= LONGEST => Ok(Self(duration)),
            Ok(_) => Err(TimeSpanError::TooLong(text.into())),
            Err(_) => Err(TimeSpanError::Negative(text.into())),
        }
    }
}

crate::serde_as_text!(TimeSpan, "a length of time with its unit, such as \"30s\"");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_reads_back_as_it_prints() {
        for (text, millis) in [("250ms", 250), ("1h 30m", 5_400_000), ("2 days", 172_800_000)] {
            let span: TimeSpan = text.parse().unwrap();
            assert_eq!(span.duration(), Duration::from_millis(millis));
            assert_eq!(span.to_string().parse::<TimeSpan>().unwrap(), span);
        }
    }

    #[test]
    fn a_span_too_long_to_read_back_is_refused() {
        let longest = TimeSpan(LONGEST);
        assert_eq!(longest.to_string().parse::<TimeSpan>().unwrap(), longest);
        let error = "1043497w 804973271h".parse::<TimeSpan>().unwrap_err();
        assert!(matches!(error, TimeSpanError::TooLong(_)), "{error}");
    }

    #[test]
    fn a_span_that_could_mean_two_things_is_refused() {
        for text in ["10", "5M", "1 month", "-1s", ""] {
            assert!(text.parse::<TimeSpan>().is_err(), "{text}");
        }
    }
}
