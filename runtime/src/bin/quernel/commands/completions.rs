//! `quernel completions`: a script with which a shell completes commands and options.

use clap_complete::Shell;

use crate::failure::Result;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example, for ~/.bashrc:\n  source <(quernel completions bash)")]
pub struct Args {
    shell: Shell,
}

pub fn main(args: &Args, mut command: clap::Command) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "quernel", &mut script);
    output::write(script)
}
