//! Measures the scheduler. Prints Markdown tables.
//!
//! `cargo bench --bench scheduler [-- NAME...]` runs the named parts, or all of them.

mod behaviour;
mod timing;

use quernel::{Pool, PoolOptions, PoolOptionsError};

type Part = (&'static str, fn(&PoolOptions));

const PARTS: &[Part] =
    &[("empty", behaviour::empty_job), ("slow", behaviour::slow_worker), ("fair", behaviour::fairness)];

fn main() -> Result<(), PoolOptionsError> {
    let options = PoolOptions::from_env()?;
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    println!("{}", Pool::new(&options).thread_choice());
    for (name, part) in PARTS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            println!("\n### {name}\n");
            part(&options);
        }
    }
    Ok(())
}
