//! When a request is made again, and after how long.

use std::time::{Duration, Instant, SystemTime};

use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::Response;

use super::client::header;
use super::{HubError, Report};
use crate::activity::Activity;

/// How often a wait can be cancelled.
pub(super) const TICK: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_millis(200);
/// The hub counts requests in windows of five minutes.
const MAX_WAIT: Duration = Duration::from_secs(300);

/// The tries in a row that brought nothing new.
pub(crate) struct Retries<'a> {
    /// Absent if there are to be no retries.
    report: Option<Report<'a>>,
    failures: u32,
    waited: Duration,
}

impl<'a> Retries<'a> {
    pub fn new(report: Report<'a>) -> Self {
        Self { report: Some(report), ..Self::none() }
    }

    /// For when there is something else to fall back on.
    pub fn none() -> Self {
        Self { report: None, failures: 0, waited: Duration::ZERO }
    }

    pub(super) fn run<T>(&mut self, request: impl Fn() -> Result<T, HubError>) -> Result<T, HubError> {
        loop {
            match request() {
                Ok(answer) => return Ok(answer),
                Err(error) => self.pause_after(error)?,
            }
        }
    }

    /// Waits until the next try is due, or gives the error back if there is to be none.
    pub(super) fn pause_after(&mut self, error: HubError) -> Result<(), HubError> {
        let (Some(report), Some(pause)) = (self.report, self.next_pause(&error)) else { return Err(error) };
        let HubError::Busy { host, .. } = error else {
            std::thread::sleep(pause);
            return Ok(());
        };
        let (start, mut passed) = (Instant::now(), Duration::ZERO);
        while passed < pause {
            let [done, total] = [passed, pause].map(|time| time.as_millis() as u64);
            report(Activity::Waiting, &host, done, total).continue_value().ok_or(HubError::Cancelled)?;
            std::thread::sleep(TICK.min(pause - passed));
            passed = start.elapsed();
        }
        Ok(())
    }

    fn next_pause(&mut self, error: &HubError) -> Option<Duration> {
        self.failures += 1;
        let backoff = PAUSE * self.failures.pow(2);
        let (pause, attempts) = match *error {
            HubError::Busy { seconds, .. } => (Duration::from_secs(seconds).max(PAUSE), 6),
            _ => (backoff, 3),
        };
        self.waited = self.waited.saturating_add(pause);
        (error.is_passing() && self.failures < attempts && self.waited <= MAX_WAIT).then_some(pause)
    }
}

/// The seconds after which a busy host wants to be asked again, if it says.
pub(super) fn wait_asked<B>(response: &Response<B>) -> Option<u64> {
    let status = response.status();
    let retry_after = header(response, "retry-after").filter(|_| status == 429 || status.is_server_error());
    let until_date = |date: &str| {
        let seconds = |date: &str| Some(DateTimeParser::new().parse_timestamp(date).ok()?.as_second());
        let own_clock = || SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs().try_into().ok();
        let now = header(response, "date").and_then(seconds).or_else(own_clock)?;
        Some((seconds(date)? - now).try_into().unwrap_or(0))
    };
    // Hugging Face itself says it as `RateLimit: "api";r=0;t=55`.
    let until_reset = || {
        let limit = header(response, "ratelimit").filter(|_| status == 429)?;
        limit.split([';', ',']).find_map(|part| part.trim().strip_prefix("t=")?.parse().ok())
    };
    retry_after.and_then(|value| value.parse().ok().or_else(|| until_date(value))).or_else(until_reset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_form() {
        let now = ("Date", "Sun, 06 Nov 1994 08:49:37 GMT");
        for (status, headers, expected) in [
            (429, &[("Retry-After", "7")][..], Some(7)),
            (503, &[("Retry-After", "Sun, 06 Nov 1994 08:50:07 GMT"), now], Some(30)),
            (503, &[("Retry-After", "Sun, 06 Nov 1994 08:50:07 GMT")], Some(0)),
            (429, &[("RateLimit", "\"api\";r=0;t=55")], Some(55)),
            (500, &[("RateLimit", "\"api\";r=9;t=55")], None),
            (429, &[("Retry-After", "soon")], None),
            (404, &[("Retry-After", "7")], None),
        ] {
            let start = Response::builder().status(status);
            let response =
                headers.iter().fold(start, |response, &(name, value)| response.header(name, value));
            assert_eq!(wait_asked(&response.body(()).unwrap()), expected, "{headers:?}");
        }
    }

    #[test]
    fn waits_are_bounded_in_number_and_in_sum() {
        for (seconds, waits) in [(0, 5), (2, 5), (120, 2), (300, 1), (301, 0), (u64::MAX, 0)] {
            let (mut retries, busy) =
                (Retries::none(), HubError::Busy { host: String::new(), status: 429, seconds });
            assert_eq!(std::iter::from_fn(|| retries.next_pause(&busy)).count(), waits, "{seconds}");
        }
    }
}
