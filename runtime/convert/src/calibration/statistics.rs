//! How large the inputs of each matrix are, and the column scales that follow from that.

use std::collections::HashMap;

/// No column's scale is further than this factor from the geometric mean.
const WIDEST_SCALE: f64 = 8.0;

/// For each matrix by name, the energy that each of its columns has received.
#[derive(Default)]
pub(crate) struct Statistics(HashMap<String, Vec<f64>>);

impl Statistics {
    /// Adds one token's input of a matrix.
    pub fn record(&mut self, matrix: &str, row: &[f32]) {
        // Tokens count alike, or the huge activations of a text's first would drown the rest.
        let square = |x: f32| f64::from(x) * f64::from(x);
        let weight = 1.0 / row.iter().map(|&x| square(x)).sum::<f64>().max(f64::MIN_POSITIVE);
        let sums = self.0.entry(matrix.into()).or_insert_with(|| vec![0.0; row.len()]);
        sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum += square(x) * weight);
    }

    /// The root of each column's RMS, over the geometric mean of those. All ones for a matrix that saw nothing.
    pub fn scales(&self, matrix: &str, columns: usize) -> Vec<f32> {
        let sums = self.0.get(matrix).map_or(&[][..], Vec::as_slice);
        // Keeps silent columns from dragging the mean down.
        let floor = sums.iter().sum::<f64>() / columns as f64 * 1e-6;
        if !floor.is_normal() {
            return vec![1.0; columns];
        }
        let logs: Vec<f64> = sums.iter().map(|sum| libm::log(sum + floor) / 4.0).collect();
        let mean = logs.iter().sum::<f64>() / columns as f64;
        logs.iter().map(|log| libm::exp(log - mean).clamp(1.0 / WIDEST_SCALE, WIDEST_SCALE) as f32).collect()
    }
}
