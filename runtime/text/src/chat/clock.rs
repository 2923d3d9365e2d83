//! `strftime_now`, with which templates date their system prompts.

use std::time::{SystemTime, UNIX_EPOCH};

use minijinja::Error;

use super::failure;

const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// Bare WebAssembly has no clock. Templates test whether `strftime_now` is defined.
pub(super) const AVAILABLE: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// The present time in UTC.
pub(super) fn strftime_now(format: &str) -> Result<String, Error> {
    strftime(format, SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs()))
}

/// The year, and the month and day counted from 0.
fn date(mut day: u64) -> (u64, u64, u64) {
    let (mut year, mut month) = (1970u64, 0);
    loop {
        let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let month_len = match month {
            1 => 28 + u64::from(is_leap),
            3 | 5 | 8 | 10 => 30,
            _ => 31,
        };
        if day < month_len {
            return (year, month, day);
        }
        day -= month_len;
        (year, month) = (year + month / 11, (month + 1) % 12);
    }
}

fn strftime(format: &str, unix_seconds: u64) -> Result<String, Error> {
    let (days, seconds) = (unix_seconds / 86_400, unix_seconds % 86_400);
    let (year, month, day) = date(days);
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let (weekday_name, month_name) = (WEEKDAYS[((days + 4) % 7) as usize], MONTHS[month as usize]);
    let mut out = String::new();
    let mut chars = format.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '%' {
            out.push(c);
            continue;
        }
        let width = if chars.next_if_eq(&'-').is_some() { 1 } else { 2 };
        let number = |value: u64| format!("{value:0width$}");
        out += &match chars.next().unwrap_or('%') {
            'Y' => number(year),
            'y' => number(year % 100),
            'm' => number(month + 1),
            'd' => number(day + 1),
            'e' => format!("{:width$}", day + 1),
            'H' => number(hour),
            'I' => number((hour + 11) % 12 + 1),
            'M' => number(minute),
            'S' => number(second),
            'p' => if hour < 12 { "AM" } else { "PM" }.to_owned(),
            'A' => weekday_name.to_owned(),
            'a' => weekday_name[..3].to_owned(),
            'B' => month_name.to_owned(),
            'b' => month_name[..3].to_owned(),
            'F' => format!("{year}-{:02}-{:02}", month + 1, day + 1),
            'T' => format!("{hour:02}:{minute:02}:{second:02}"),
            // Python's `datetime.now()` has no zone.
            'Z' | 'z' => String::new(),
            '%' => "%".to_owned(),
            other => return Err(failure(format!("strftime_now has no %{other}"))),
        };
    }
    Ok(out)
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
}
