//! Progress on standard error: bars on a terminal, and elsewhere one line for each piece of work.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use quernel::{Activity, ImportProgress, printable};

use crate::output;

const BYTES: &str = "{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
const BYTES_OF_UNKNOWN: &str = "{msg} {decimal_bytes}";
const SHARE: &str = "{msg} {wide_bar} {percent}%, {eta} left";

/// A bar that is erased when dropped, and hidden unless standard error is a terminal.
pub fn bar(title: &str, total: u64) -> ProgressBar {
    styled_bar(title, total, SHARE)
}

fn styled_bar(title: &str, total: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    ProgressBar::new(total)
        .with_style(style)
        .with_message(title.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

/// Shows downloads and conversions, one after another.
#[derive(Default)]
pub struct ImportBars(Mutex<Option<(String, ProgressBar)>>);

impl ImportBars {
    pub fn show(&self, progress: ImportProgress<'_>) {
        let name = printable(progress.name);
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (verb, template) = match progress.activity {
            Activity::Waiting => {
                if progress.done == 0 {
                    *current = None;
                    output::note(format!("{name} is busy; waiting {} s", progress.total.div_ceil(1000)));
                }
                return;
            }
            Activity::UsingOutdated => {
                *current = None;
                return output::warning(format!(
                    "using what an older quernel made of {name}, since it cannot be converted again now; \
                     `quernel pull` renews it, or says why not"
                ));
            }
            Activity::UsingSpare => {
                *current = None;
                return output::warning(format!(
                    "using {name}, since the hub did not list the repository's files; `quernel pull` says why"
                ));
            }
            Activity::Downloading if progress.total == 0 => ("downloading", BYTES_OF_UNKNOWN),
            Activity::Downloading => ("downloading", BYTES),
            Activity::Calibrating => ("calibrating", SHARE),
            _ => ("converting", SHARE),
        };
        let title = format!("{verb} {name}");
        current.take_if(|(shown, _)| *shown != title);
        let (_, bar) = current.get_or_insert_with(|| {
            if !io::stderr().is_terminal() {
                output::note(&title);
            }
            let bar = styled_bar(&title, progress.total, template).with_position(progress.done);
            // What an earlier try downloaded says nothing about the speed.
            bar.reset_eta();
            (title, bar)
        });
        bar.set_position(progress.done);
    }
}
