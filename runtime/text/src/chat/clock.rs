//! `strftime_now`, with which templates date their system prompts.

use std::time::{SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::Offset;
use minijinja::Error;

use super::budget::{Budget, SEARCHED};
use super::failure;

/// jiff refuses a greater width.
const MAX_DIRECTIVE_BYTES: usize = 255;
const DIRECTIVE_STEPS: usize = 100;

/// Bare WebAssembly has no clock. Templates test whether `strftime_now` is defined.
pub(super) const AVAILABLE: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// The present time in UTC.
pub(super) fn strftime_now(budget: &Budget, format: &str) -> Result<String, Error> {
    let directives = format.matches('%').count();
    budget.allocate(directives.saturating_mul(MAX_DIRECTIVE_BYTES).saturating_add(format.len()))?;
    budget.spend((directives + 1).saturating_mul(DIRECTIVE_STEPS) + format.len() / SEARCHED)?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs());
    strftime(format, now as i64).map_err(|error| failure(format!("strftime_now: {error}")))
}

/// Python's `strftime`, in the C locale.
fn strftime(mut format: &str, unix_seconds: i64) -> Result<String, jiff::Error> {
    let time = BrokenDownTime::from(Offset::UTC.to_datetime(Timestamp::from_second(unix_seconds)?));
    let config = Config::new().custom(PosixCustom::new());
    let mut out = String::new();
    while let Some((text, after)) = format.split_once('%') {
        let mut rest = after.trim_start_matches(|c: char| c.is_ascii_digit() || "-_^#".contains(c)).chars();
        rest.next();
        let directive = match &format[text.len()..format.len() - rest.as_str().len()] {
            // Python's `datetime.now()` has no zone.
            "%Z" | "%z" | "%-Z" | "%-z" => "",
            "%" | "%-" => "%%",
            "%f" => "%6f",
            same => same,
        };
        out += text;
        time.format_with_config(&config, directive, &mut out)?;
        format = rest.as_str();
    }
    Ok(out + format)
}

#[cfg(test)]
mod tests {
    use super::strftime;

    #[test]
    fn dates_are_those_of_gnu_date() {
        let format = "%d %b %Y|%A %B %-d|%F %T|%a %e %y %m %I:%M %p %H %S %%";
        for (seconds, expected) in [
            (0, "01 Jan 1970|Thursday January 1|1970-01-01 00:00:00|Thu  1 70 01 12:00 AM 00 00 %"),
            (
                1_709_212_205,
                "29 Feb 2024|Thursday February 29|2024-02-29 13:10:05|Thu 29 24 02 01:10 PM 13 05 %",
            ),
            (4_107_542_400, "01 Mar 2100|Monday March 1|2100-03-01 00:00:00|Mon  1 00 03 12:00 AM 00 00 %"),
        ] {
            assert_eq!(strftime(format, seconds).unwrap(), expected);
        }
        assert!(strftime("%Q", 0).is_err());
    }

    #[test]
    fn odd_formats_are_read_as_in_python() {
        for (format, expected) in [
            ("é%Z%z|%%Z|%%%z|%", "é|%Z|%|%"),
            ("%-e %-m %-H %-y %-F %-%%-", "2 1 0 70 1970-01-02 %%"),
            ("%c|%x|%X|%j|%f|%^b|%4d", "Fri Jan  2 00:00:00 1970|01/02/70|00:00:00|002|000000|JAN|0002"),
        ] {
            assert_eq!(strftime(format, 86_400).unwrap(), expected);
        }
        for format in ["%é", "%5", "%--d", "%:", "%.", "%256d", "%99999999999999999999Y"] {
            assert!(strftime(format, 0).is_err(), "{format}");
        }
    }
}
