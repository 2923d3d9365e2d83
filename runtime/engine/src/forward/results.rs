//! What a mixer's products gave for one sequence's tokens.

use core::array;
use core::ops::Range;

use super::buffers::Floats;
use crate::model::Weights;
use crate::model::graph::{MOST_PRODUCTS, Part};

pub(super) struct Results<'a> {
    /// The positions that have a row.
    pub batch: Range<usize>,
    /// The last of those: the ones that need the mixer's result.
    pub wanted: Range<usize>,
    /// The rows of each product, and their width.
    products: [(&'a [f32], usize); MOST_PRODUCTS],
}

impl<'a> Results<'a> {
    /// The rows from `first_row` on, of the `buffers` that hold the products with `weights`.
    pub fn new(
        buffers: &'a [Floats; MOST_PRODUCTS],
        weights: &[Weights],
        first_row: usize,
        [batch, wanted]: [Range<usize>; 2],
    ) -> Self {
        let products = array::from_fn(|index| {
            let width = weights.get(index).map_or(0, |weights| weights.rows);
            (&buffers[index][first_row * width..][..batch.len() * width], width)
        });
        Self { batch, wanted, products }
    }

    #[inline]
    pub fn row(&self, product: usize, position: usize) -> &'a [f32] {
        let (rows, width) = self.products[product];
        &rows[(position - self.batch.start) * width..][..width]
    }

    /// The first `len` values of a head.
    #[inline]
    pub fn head(&self, part: Part, position: usize, head: usize, len: usize) -> &'a [f32] {
        &self.row(part.product, position)[part.first_row + head * part.stride..][..len]
    }
}
