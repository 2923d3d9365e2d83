//! Stepping one sequence to the end of its tokens.

use quernel_engine::{Error, Sequence, Workspace};

/// Gives `each` the rows of logits that `sequence` is waiting for, until one fails.
pub fn for_each_row(
    workspace: &mut Workspace,
    sequence: &mut Sequence,
    mut each: impl FnMut(&[f32]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut outcome = Ok(());
    while sequence.is_waiting() && outcome.is_ok() {
        workspace.step(&mut [&mut *sequence], |_, logits| {
            if outcome.is_ok() {
                outcome = logits.and_then(&mut each);
            }
        });
    }
    outcome
}
