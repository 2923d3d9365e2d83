//! Encoders for the blocks of 256 values.
//!
//! Each group is first fitted freely. The largest fit sets the block's unit, and each group then
//! tries the whole multiples of that unit that are near its own fit.

use core::array::from_fn;

use super::search::{Codes, Group, Levels, TRIALS, peak, reciprocal};
use super::{Encode, covering_half, largest_magnitude};
use crate::format::fields::{Half, Packed};
use crate::format::k_quants::{Q4_K, Q5_K, Q6_K, ScalesAndMins};

fn groups_of<const N: usize, const COUNT: usize>(values: &[f32; 256], codes: Codes) -> [Group<'_, N>; COUNT] {
    from_fn(|group| Group::new(&values.as_chunks().0[group], codes))
}

/// What Q4_K and Q5_K have in common: all but the width of the codes.
struct AffineBlock {
    scale: Half,
    min_scale: Half,
    groups: ScalesAndMins,
    codes: [u8; 256],
}

impl AffineBlock {
    fn new(values: &[f32; 256], bits: u32) -> Self {
        const MULTIPLES: Codes = Codes::unsigned(6);
        const NEIGHBOURS: [f32; 4] = [0.0, -1.0, 1.0, 2.0];
        let range = Codes::unsigned(bits);
        let groups = groups_of::<32, 8>(values, range);
        let fits = groups.each_ref().map(|group| group.fit_levels(0.0));
        let scale = covering_half(largest_magnitude(&fits.map(|fit| fit.scale)) / MULTIPLES.highest);
        let min_scale = covering_half(largest_magnitude(&fits.map(|fit| fit.offset)) / MULTIPLES.highest);
        let (unit, min_unit) = (scale.get(), min_scale.get());

        let (mut scales, mut mins, mut codes) = ([0; 8], [0; 8], [0; 256]);
        for (g, (group, fit)) in groups.iter().zip(fits).enumerate() {
            let multiples: [(f32, f32); TRIALS] = from_fn(|t| {
                let scale = MULTIPLES.nearest(fit.scale * reciprocal(unit) + NEIGHBOURS[t / 4]);
                // The levels stretch about their middle, where most of the values are.
                let min = (scale * unit - fit.scale) * range.highest / 2.0 - fit.offset;
                (scale, MULTIPLES.nearest(min * reciprocal(min_unit) - 0.5 + NEIGHBOURS[t % 4]))
            });
            let candidates =
                multiples.map(|(scale, min)| Levels { scale: unit * scale, offset: -min_unit * min });
            let best = group.choose(&candidates);
            (scales[g], mins[g]) = (multiples[best].0 as u8, multiples[best].1 as u8);
            codes.as_chunks_mut().0[g] = group.assign(candidates[best]);
        }
        let groups = ScalesAndMins {
            scales: from_fn(|g| scales[g] | scales[g + 4] >> 4 << 6),
            mins: from_fn(|g| mins[g] | mins[g + 4] >> 4 << 6),
            rest: from_fn(|g| scales[g + 4] & 15 | mins[g + 4] << 4),
        };
        Self { scale, min_scale, groups, codes }
    }
}

impl Encode<256> for Q4_K {
    fn encode(values: &[f32; 256]) -> Self {
        let AffineBlock { scale, min_scale, groups, codes } = AffineBlock::new(values, 4);
        Self { scale, min_scale, groups, codes: Packed::pack(&codes) }
    }
}

impl Encode<256> for Q5_K {
    fn encode(values: &[f32; 256]) -> Self {
        let AffineBlock { scale, min_scale, groups, codes } = AffineBlock::new(values, 5);
        Self {
            scale,
            min_scale,
            groups,
            high: Packed::pack(&codes.map(|code| code >> 4)),
            low: Packed::pack(&codes),
        }
    }
}

impl Encode<256> for Q6_K {
    fn encode(values: &[f32; 256]) -> Self {
        const MULTIPLES: Codes = Codes::signed(8);
        let groups = groups_of::<16, 16>(values, Codes::signed(6));
        let fits = groups.each_ref().map(Group::fit_scale);
        let scale = covering_half(peak(&fits) / -128.0);
        let unit = scale.get();

        let (mut scales, mut codes) = ([0; 16], [0; 256]);
        for (g, (group, fit)) in groups.iter().zip(fits).enumerate() {
            let ideal = fit * reciprocal(unit);
            let multiples = from_fn(|t| MULTIPLES.nearest(ideal + (t as f32 - 7.0) * 1f32.copysign(ideal)));
            let candidates = multiples.map(|multiple| Levels::through_zero(unit * multiple));
            let best = group.choose(&candidates);
            scales[g] = multiples[best] as i8;
            codes.as_chunks_mut().0[g] = group.assign(candidates[best]);
        }
        Self { low: Packed::pack(&codes), high: Packed::pack(&codes.map(|code| code >> 4)), scales, scale }
    }
}
