//! Scanning the weights for damage.

use quernel::{ModelFile, Tensor, printable};

use super::zeros;
use crate::failure::{Result, failed};
use crate::output::counted;
use crate::{progress, values};

pub struct Verdict {
    pub damage: Vec<Damage>,
    /// Tensors of types that cannot be decoded.
    pub unchecked: usize,
    /// The first tensor that has zeros in place of its weights.
    pub zeros_from: Option<String>,
}

/// The blocks of one tensor that are not finite.
pub struct Damage {
    pub tensor: String,
    pub blocks: u64,
    /// The row of the first, and its place among the blocks of that row.
    pub row: u64,
    pub block: u64,
}

impl Verdict {
    /// Checks `file`, which is the part of `whole` that runs.
    pub fn of(whole: &ModelFile, file: &ModelFile) -> Self {
        let bytes = |tensor: &Tensor| tensor.data().len() as u64;
        let bar = progress::bar("verifying", file.tensors().iter().map(bytes).sum());
        let zeros_from = zeros::first_missing(whole, file).map(|tensor| tensor.name().into());
        let mut verdict = Self { zeros_from, damage: Vec::new(), unchecked: file.unknown_tensors().count() };
        for tensor in file.tensors() {
            match scan(tensor) {
                Ok(damage) => verdict.damage.extend(damage),
                Err(_) => verdict.unchecked += 1,
            }
            bar.inc(bytes(tensor));
        }
        verdict
    }

    pub fn outcome(&self) -> Result {
        if let Some(tensor) = &self.zeros_from {
            return failed(format!(
                "the file has zeros in place of weights, starting in `{}`, as when a download reserves its \
                 space and does not finish; download it again",
                printable(tensor),
            ));
        }
        if let Some(first) = self.damage.first() {
            return failed(format!(
                "the weights are not finite in {}, starting with `{}`; download or convert the model again",
                counted(self.damage.len(), "tensor"),
                printable(&first.tensor),
            ));
        }
        if self.unchecked > 0 {
            let tensors = counted(self.unchecked, "tensor");
            return failed(format!(
                "{tensors} could not be decoded and checked; choose a file of another type"
            ));
        }
        Ok(())
    }
}

fn scan(tensor: &Tensor) -> Result<Option<Damage>> {
    // A CQ row counts as one block.
    let (columns, block_values) =
        tensor.cq().map_or((tensor.columns(), tensor.ty().block_values()), |cq| (cq.columns(), cq.columns()));
    let row_blocks = (columns / block_values) as u64;
    // With no early exit, so that it vectorises.
    let are_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
    let (mut damage, mut passed) = (None, 0);
    values::for_each_run(tensor, |run| {
        if !are_finite(run) {
            for (index, _) in (passed..).zip(run.chunks(block_values)).filter(|(_, block)| !are_finite(block))
            {
                let (row, block) = (index / row_blocks, index % row_blocks);
                damage
                    .get_or_insert_with(|| Damage { tensor: tensor.name().into(), blocks: 0, row, block })
                    .blocks += 1;
            }
        }
        passed += (run.len() / block_values) as u64;
        Ok(())
    })?;
    Ok(damage)
}
