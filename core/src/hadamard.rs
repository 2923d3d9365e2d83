//! The Walsh-Hadamard transform, without its scale. Strides ascend on every instruction set, so all give the
//! same bits.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::isa::{Floats, Isa, MAX_LANES, Scalar, Vectors};
use crate::unroll::unroll;

/// Transforms each `group` values, which is a power of two.
#[inline(always)]
pub(crate) fn transform<I: Isa>(isa: I, values: &mut [f32], group: usize) {
    if group < I::LANES {
        return across_vectors(Scalar, values, group);
    }
    for values in values.chunks_exact_mut(I::LANES) {
        within_vector(isa.load(values)).store(values);
    }
    across_vectors(isa, values, group);
}

/// The stages whose stride is below the width of a vector.
#[inline(always)]
pub(crate) fn within_vector<I: Isa>(mut vector: Floats<I>) -> Floats<I> {
    unroll!(4, |stage| if 1 << stage < I::LANES {
        vector = butterfly(vector, 1 << stage);
    });
    vector
}

/// The other stages.
#[inline(always)]
pub(crate) fn across_vectors<I: Isa>(isa: I, values: &mut [f32], group: usize) {
    let mut stride = I::LANES;
    while stride < group {
        for pair in values.chunks_exact_mut(2 * stride) {
            let (low, high) = pair.split_at_mut(stride);
            for (low, high) in low.chunks_exact_mut(I::LANES).zip(high.chunks_exact_mut(I::LANES)) {
                let (a, b) = (isa.load(low), isa.load(high));
                (a + b).store(low);
                (a - b).store(high);
            }
        }
        stride *= 2;
    }
}

/// The sum and the difference of each two lanes that are `stride` apart. It compiles to a shuffle.
#[inline(always)]
fn butterfly<I: Isa>(vector: Floats<I>, stride: usize) -> Floats<I> {
    let (isa, lanes, mut partners) = (vector.0, [vector.1], [vector.1]);
    let (from, to): (&[f32], &mut [f32]) = (cast_slice(&lanes), cast_slice_mut(&mut partners));
    let mut signs = [0.0; MAX_LANES];
    unroll!(4, |quad| unroll!(4, |lane| {
        let lane = 4 * quad + lane;
        if lane < I::LANES {
            to[lane] = from[lane ^ stride];
            signs[lane] = if lane & stride == 0 { 1.0 } else { -1.0 };
        }
    }));
    Floats(isa, partners[0]).add_exact_product(vector, isa.load(&signs))
}
