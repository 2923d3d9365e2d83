//! Writes and checks the command lines that a release accepted, for `.ci/released`. They are only parsed.

use std::{env, fs};

use clap::{Arg, CommandFactory, Parser};

use crate::Command;

type Line = Vec<String>;

/// A number of each kind, to tell what an argument takes. Larger ones may parse and yet be refused.
const NUMBERS: [&str; 5] = ["1", "0.5", "0", "-1", "1,2"];

fn record_path() -> String {
    env::var("QUERNEL_RECORD").expect("QUERNEL_RECORD should name a record")
}

fn complaint(line: &[impl AsRef<str>]) -> Option<String> {
    // `--help` and `--version` end the parsing too, but not on standard error.
    let error = Command::try_parse_from(line.iter().map(AsRef::as_ref)).err()?;
    error.use_stderr().then(|| error.to_string())
}

fn spellings(option: &Arg) -> Vec<String> {
    let longs = option.get_long().into_iter().chain(option.get_all_aliases().unwrap_or_default());
    let shorts = option.get_short().into_iter().chain(option.get_all_short_aliases().unwrap_or_default());
    longs.map(|long| format!("--{long}")).chain(shorts.map(|short| format!("-{short}"))).collect()
}

/// Values that an argument takes, with the plainest first.
fn values(argument: &Arg) -> Vec<String> {
    let takes = |value: &String| {
        let alone = Arg::new("value")
            .long("value")
            .value_parser(argument.get_value_parser().clone())
            .value_delimiter(argument.get_value_delimiter())
            .ignore_case(argument.is_ignore_case_set())
            .allow_hyphen_values(argument.is_allow_hyphen_values_set())
            .allow_negative_numbers(argument.is_allow_negative_numbers_set());
        clap::Command::new("").arg(alone).try_get_matches_from(["", "--value", value]).is_ok()
    };
    if takes(&"text".into()) {
        return ["text", "-text"].map(String::from).into_iter().filter(takes).collect();
    }
    let mut found: Vec<_> = NUMBERS.map(String::from).into_iter().filter(takes).collect();
    // A parser that lists no values, as for a recipe, has its names in the help.
    let listed = argument.get_possible_values();
    let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    let words = help.split([' ', ',', ';', ']']).filter(|word| word.starts_with(char::is_alphabetic));
    let names = listed.iter().flat_map(|value| value.get_name_and_aliases()).chain(words);
    for name in names.map(String::from).filter(takes) {
        if !found.contains(&name) {
            found.push(name);
        }
    }
    let last = found.last().unwrap_or_else(|| panic!("found no value for {argument}"));
    let other_case = [last.to_uppercase(), last.to_lowercase()].into_iter().find(|other| other != last);
    found.extend(other_case.filter(takes));
    found
}

/// Each way to write an option: every spelling and every value, and twice if it may be repeated.
fn uses(option: &Arg) -> Vec<Line> {
    let spellings = spellings(option);
    if !option.get_action().takes_values() {
        return spellings.into_iter().map(|spelling| vec![spelling]).collect();
    }
    let values = values(option);
    let pair = |at: usize| vec![spellings[at % spellings.len()].clone(), values[at % values.len()].clone()];
    let mut uses: Vec<_> = (0..spellings.len().max(values.len())).map(pair).collect();
    if matches!(option.get_action(), clap::ArgAction::Append) {
        uses.push([pair(0), pair(0)].concat());
    }
    uses
}

/// Lines that use all of a command. Each holds as many options as go together, which shows a new conflict.
fn lines_of(command: &clap::Command, before: &[String]) -> Vec<Line> {
    let start = [before, &[command.get_name().into()]].concat();
    let (positionals, options): (Vec<_>, Vec<_>) = command.get_arguments().partition(|it| it.is_positional());
    let required = |except: Option<&Arg>| -> Line {
        let required = options.iter().filter(|it| it.is_required_set() && Some(**it) != except);
        required.flat_map(|option| uses(option).swap_remove(0)).collect()
    };
    let plain: Line = positionals.iter().map(|it| values(it).swap_remove(0)).collect();
    let fewest = [&start, &plain[..positionals.iter().filter(|it| it.is_required_set()).count()]].concat();

    let mut lines = vec![[fewest.clone(), required(None)].concat()];
    let aliases = command.get_all_aliases();
    lines.extend(aliases.map(|it| [before, &[it.into()], &fewest[start.len()..], &required(None)].concat()));
    for (at, positional) in positionals.iter().enumerate() {
        for value in values(positional) {
            let mut line = [start.clone(), plain.clone()].concat();
            line[start.len() + at] = value.clone();
            lines.push([line.clone(), required(None)].concat());
            lines.push([line, vec![value], required(None)].concat());
        }
    }
    lines.retain(|line| complaint(line).is_none());

    let mut packed: Vec<Line> = Vec::new();
    for option in &options {
        for words in uses(option) {
            let is_alone = matches!(option.get_long(), Some("help" | "version"));
            let fits = |line: &Line| {
                let is_new = !spellings(option).iter().any(|spelling| line.contains(spelling));
                is_new && complaint(&[line, &words[..]].concat()).is_none()
            };
            if is_alone {
                lines.push([start.clone(), words].concat());
            } else if let Some(line) = packed.iter_mut().find(|line| fits(line)) {
                line.extend(words);
            } else {
                // It may need another option, which has a line by now.
                let bases = [[&start, &plain[..]].concat(), fewest.clone()];
                let bases = bases.into_iter().map(|base| [base, required(Some(option))].concat());
                let line = bases.chain(packed.clone()).find(fits);
                packed.push([line.unwrap_or_else(|| panic!("no line takes {words:?}")), words].concat());
            }
        }
    }
    lines.extend(packed);
    let subcommands = command.get_subcommands().filter(|it| it.get_name() != "help");
    lines.extend(subcommands.flat_map(|subcommand| lines_of(subcommand, &start)));
    lines
}

fn todays_lines() -> Vec<String> {
    let mut command = Command::command();
    command.build();
    let mut lines: Vec<_> = lines_of(&command, &[]).iter().map(|line| line.join(" ")).collect();
    lines.sort();
    lines.dedup();
    lines
}

fn complaints<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let explain = |line: &str| Some(format!("{line}\n{}", complaint(&line.split(' ').collect::<Vec<_>>())?));
    lines.filter(|line| !line.starts_with('#')).filter_map(explain).collect()
}

#[test]
fn a_record_of_today_would_parse() {
    let lines = todays_lines();
    assert!(lines.iter().any(|line| line.contains("--n-predict")), "a hidden alias is missing");
    assert_eq!(complaints(lines.iter().map(String::as_str)), [""; 0]);
    assert_eq!(complaints(["quernel run text --no-such-flag"].into_iter()).len(), 1);
}

#[test]
#[ignore = "for .ci/released"]
fn record() {
    fs::write(record_path(), todays_lines().join("\n")).unwrap();
}

#[test]
#[ignore = "for .ci/released"]
fn check() {
    let complaints = complaints(fs::read_to_string(record_path()).unwrap().lines());
    assert!(complaints.is_empty(), "these no longer parse:\n{}", complaints.join("\n"));
}
