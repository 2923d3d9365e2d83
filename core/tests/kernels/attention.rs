//! Attention against softmax in f64, and against itself however the work is divided.

use std::ops::Range;

use quernel_core::{Attention, CacheType, Cpu, PIECE, f16_to_f32};

use crate::random::Random;
use crate::{bits, same_everywhere};

const POSITIONS: usize = 2 * PIECE + 21;
const SCALE: f32 = 0.9;

struct Case {
    head: usize,
    cache_type: CacheType,
    keys: Vec<f32>,
    values: Vec<f32>,
    queries: Vec<f32>,
    /// The positions that each query sees.
    visible: Vec<Range<usize>>,
}

impl Case {
    fn new(head: usize) -> Self {
        let mut random = Random(head as u64);
        let ends = [1, 2, 16, 17, PIECE - 1, PIECE, PIECE + 1, 2 * PIECE, POSITIONS];
        let visible: Vec<_> = ends.iter().flat_map(|&end| [0..end, end.saturating_sub(20)..end]).collect();
        let [keys, values, queries] =
            [POSITIONS, POSITIONS, visible.len()].map(|rows| random.floats(rows * head));
        Self { head, cache_type: CacheType::F16, keys, values, queries, visible }
    }

    fn q8(head: usize) -> Self {
        let case = Self { cache_type: CacheType::Q8, ..Self::new(head) };
        // Scores are of the same size for any head.
        Self { queries: case.queries.iter().map(|x| x * 4.0 / (head as f32).sqrt()).collect(), ..case }
    }

    /// The error of every `step`th result, as a share of the results, in RMS.
    fn error(&self, results: &[f32], step: usize) -> f64 {
        let (mut error, mut power) = (0.0, 0.0);
        for (index, &actual) in results.iter().enumerate().step_by(step) {
            let exact = self.exact(index / self.head, index % self.head);
            error += (f64::from(actual) - exact).powi(2);
            power += exact * exact;
        }
        (error / power).sqrt()
    }

    /// With `together` queries in a call, and pieces either merged as they come or kept apart first.
    fn run(&self, cpu: Cpu, together: usize, apart: bool) -> Vec<f32> {
        let attention = Attention::new(cpu, self.head).unwrap().with_cache_type(self.cache_type);
        // Slots that were never stored hold NaN, which must not matter.
        let mut cache = vec![vec![0xff; attention.piece_bytes()]; POSITIONS.div_ceil(PIECE)];
        for (position, (key, value)) in
            self.keys.chunks(self.head).zip(self.values.chunks(self.head)).enumerate()
        {
            attention.store(&mut cache[position / PIECE], position % PIECE, key, value).unwrap();
        }
        let (mut queries, len) = (self.queries.clone(), attention.state_len());
        attention.prepare(&mut queries, SCALE);
        let mut states = vec![0.0; self.visible.len() * len];
        attention.start(&mut states).unwrap();
        assert!(attention.start(&mut states[1..]).is_err());
        let calls = queries.chunks(together * self.head).zip(self.visible.chunks(together));
        for ((queries, visible), states) in calls.zip(states.chunks_mut(together * len)) {
            for (index, piece) in cache.iter().enumerate() {
                let start = index * PIECE;
                let slots =
                    |q: usize| visible[q].start.saturating_sub(start)..visible[q].end.saturating_sub(start);
                if apart {
                    let mut own = vec![0.0; states.len()];
                    attention.start(&mut own).unwrap();
                    attention.attend(piece, &[], queries, &slots, &mut own).unwrap();
                    states
                        .chunks_mut(len)
                        .zip(own.chunks(len))
                        .for_each(|(s, own)| attention.merge(s, own).unwrap());
                } else {
                    attention.attend(piece, piece, queries, &slots, states).unwrap();
                }
            }
        }
        let mut out = vec![0.0; queries.len()];
        states
            .chunks(len)
            .zip(out.chunks_mut(self.head))
            .for_each(|(s, out)| attention.finish(s, out).unwrap());
        out
    }

    fn exact(&self, query: usize, dimension: usize) -> f64 {
        let q = &self.queries[query * self.head..][..self.head];
        let weight = |position: usize| {
            let products =
                q.iter().zip(&self.keys[position * self.head..]).map(|(q, k)| f64::from(q * k * SCALE));
            products.sum::<f64>().exp()
        };
        let seen = || self.visible[query].clone();
        seen().map(|p| weight(p) * f64::from(self.values[p * self.head + dimension])).sum::<f64>()
            / seen().map(weight).sum::<f64>()
    }
}

#[test]
fn matches_softmax_with_the_same_bits_however_it_is_divided() {
    for head in [6, 48, 64, 112] {
        let case = Case::new(head);
        let expected = same_everywhere(|cpu| case.run(cpu, 1, false));
        for (index, &actual) in expected.iter().enumerate().step_by(5) {
            assert!((f64::from(actual) - case.exact(index / head, index % head)).abs() < 2e-3);
        }
        for (together, apart) in [(1, true), (2, false), (3, true), (5, false), (18, false), (18, true)] {
            assert!(bits(&same_everywhere(|cpu| case.run(cpu, together, apart))) == bits(&expected));
        }
    }
}

#[test]
fn large_values_saturate_and_faults_come_through() {
    let mut case = Case::new(16);
    case.values[..3].copy_from_slice(&[1e7, -1e7, f32::INFINITY]);
    let out = same_everywhere(|cpu| case.run(cpu, 1, false));
    assert!(out[0] == 65504.0 && out[1] == -65504.0 && out[2].is_nan());

    let mut case = Case::new(16);
    case.keys[PIECE * 16] = f32::NAN;
    let out = same_everywhere(|cpu| case.run(cpu, 1, false));
    for (out, visible) in out.chunks(16).zip(&case.visible) {
        assert_eq!(out[0].is_nan(), visible.contains(&PIECE));
    }
}

#[test]
fn slot_bytes_are_the_keys_by_dimension_and_then_the_values_by_slot() {
    for head in [1, 6, 16] {
        let attention = Attention::new(Cpu::best(), head).unwrap();
        // Whole numbers up to 2048 are exact as halves, so each tells its slot and dimension.
        let key = |slot: usize, dimension: usize| (1 + slot * head + dimension) as f32;
        let mut piece = vec![0xff; attention.piece_bytes()];
        for slot in 0..PIECE {
            let [key, value] = [1.0, -1.0].map(|sign| Vec::from_iter((0..head).map(|d| sign * key(slot, d))));
            attention.store(&mut piece, slot, &key, &value).unwrap();
        }
        let read = |slots| -> Vec<f32> {
            let halves = attention.slot_bytes(slots).flat_map(|bytes| piece[bytes].as_chunks().0);
            halves.map(|&half| f16_to_f32(u16::from_le_bytes(half))).collect()
        };
        for slots in [0..PIECE, 0..1, 5..40, PIECE - 1..PIECE, 9..9] {
            let keys = (0..head).flat_map(|d| slots.clone().map(move |slot| key(slot, d)));
            let values = slots.clone().flat_map(|slot| (0..head).map(move |d| -key(slot, d)));
            assert_eq!(read(slots.clone()), Vec::from_iter(keys.chain(values)), "{head}, {slots:?}");
        }
        assert_eq!(read(100..usize::MAX), read(100..PIECE));
        assert_eq!(read(PIECE + 1..PIECE + 2), []);
    }
}

#[test]
fn q8_matches_softmax_with_the_same_bits_however_it_is_divided() {
    for head in [1, 2, 3, 6, 17, 40, 64, 112, 257, 576] {
        let case = Case::q8(head);
        let expected = same_everywhere(|cpu| case.run(cpu, 1, false));
        let error = case.error(&expected, 1 + head / 4);
        assert!(error < 0.015, "{head}: {error}");
        for (together, apart) in [(2, false), (3, true), (5, false), (18, true)] {
            assert!(
                bits(&same_everywhere(|cpu| case.run(cpu, together, apart))) == bits(&expected),
                "{head}"
            );
        }
    }
}

#[test]
fn q8_spreads_a_large_dimension_over_the_others() {
    let mut case = Case::q8(64);
    case.keys.chunks_mut(64).for_each(|key| key[5] = 20.0);
    let error = case.error(&case.run(Cpu::best(), 6, false), 7);
    // Without the rotation, the other dimensions would have a step of 20 / 127, and this would be 0.05.
    assert!(error < 0.02, "{error}");
}

#[test]
fn q8_results_depend_on_no_position_that_is_out_of_sight() {
    let expected = Case::q8(16).run(Cpu::SCALAR, 1, false);
    for position in [1, 16, PIECE - 21, PIECE, POSITIONS - 1] {
        for (is_key, fault) in
            [(true, f32::NAN), (false, f32::INFINITY), (true, f32::NEG_INFINITY), (false, 1e20)]
        {
            let mut case = Case::q8(16);
            (if is_key { &mut case.keys } else { &mut case.values })[position * 16 + 3] = fault;
            let out = same_everywhere(|cpu| case.run(cpu, 18, false));
            for ((out, expected), visible) in out.chunks(16).zip(expected.chunks(16)).zip(&case.visible) {
                assert_eq!(bits(out) != bits(expected), visible.contains(&position));
                assert!(
                    out.iter().all(|x| x.is_nan() == (visible.contains(&position) && !fault.is_finite()))
                );
            }
        }
    }
}

#[test]
fn q8_takes_zeros_and_faulty_queries() {
    let mut case = Case::q8(16);
    (case.queries[0], case.queries[16]) = (f32::INFINITY, f32::NAN);
    case.queries[32..48].fill(0.0);
    case.keys.fill(0.0);
    case.values.fill(1e-38);
    let out = same_everywhere(|cpu| case.run(cpu, 6, false));
    assert!(out[..32].iter().all(|x| x.is_nan()) && out[32..].iter().all(|&x| x == 0.0));
}

#[test]
fn q8_sums_do_not_overflow_in_the_largest_heads() {
    for head in [512, 768, 65536] {
        let out = same_everywhere(|cpu| {
            let attention = Attention::new(cpu, head).unwrap().with_cache_type(CacheType::Q8);
            // Rotated, every one of its codes is the largest.
            let mut query = Vec::from_iter((0..head).map(|at| f32::from(at % 256 == 0)));
            let (mut piece, mut state) = (vec![0; attention.piece_bytes()], vec![0.0; attention.state_len()]);
            attention.store(&mut piece, 0, &query, &query).unwrap();
            attention.prepare(&mut query, 256.0 / head as f32);
            attention.start(&mut state).unwrap();
            attention.attend(&piece, &[], &query, &|_| 0..1, &mut state).unwrap();
            state.split_off(head)
        });
        assert!((out[0] - 1.0).abs() < 1e-5, "the score is {} in {head}", out[0]);
    }
}

/// Storing never writes -128, but a state file may hold it.
#[test]
fn q8_sums_do_not_overflow_on_forged_codes() {
    for head in [512, 768, 65536] {
        let score = |code| {
            same_everywhere(|cpu| {
                let attention = Attention::new(cpu, head).unwrap().with_cache_type(CacheType::Q8);
                let mut query = Vec::from_iter((0..head).map(|at| f32::from(at % 256 == 0)));
                let (piece, mut state) =
                    (vec![code; attention.piece_bytes()], vec![0.0; attention.state_len()]);
                attention.prepare(&mut query, 256.0 / head as f32);
                attention.start(&mut state).unwrap();
                attention.attend(&piece, &[], &query, &|_| 0..PIECE, &mut state).unwrap();
                state.split_off(head)
            })[0]
        };
        // The same bytes are the scales, so a score is the product of two negative numbers, in proportion to both.
        let size = |code: u8| f32::from(code as i8) * f32::from_le_bytes([code; 4]);
        let ratio = score(0x80) / size(0x80) / (score(0xc0) / size(0xc0));
        assert!((ratio - 1.0).abs() < 1e-3, "{ratio} in {head}");
    }
}

#[test]
fn q8_slot_bytes_are_all_that_storing_those_slots_writes() {
    for head in [1, 7, 16, 40] {
        let mut case = Case::q8(head);
        (case.keys[5 * head], case.values[6 * head]) = (f32::from_bits(0xffc0_0123), f32::INFINITY);
        for slots in [0..PIECE, 0..1, 5..40, 4..41, PIECE - 1..PIECE, 9..9] {
            let stored = |cpu, stale| {
                let attention = Attention::new(cpu, head).unwrap().with_cache_type(CacheType::Q8);
                let mut piece = vec![stale; attention.piece_bytes()];
                for slot in slots.clone() {
                    let [key, value] = [&case.keys, &case.values].map(|all| &all[slot * head..][..head]);
                    attention.store(&mut piece, slot, key, value).unwrap();
                }
                (piece, Vec::from_iter(attention.slot_bytes(slots.clone()).flatten()))
            };
            let ((zeros, mut listed), (ones, _)) = (stored(Cpu::SCALAR, 0), stored(Cpu::best(), 0xff));
            listed.sort_unstable();
            assert_eq!(listed, Vec::from_iter((0..zeros.len()).filter(|&at| zeros[at] == ones[at])));
        }
    }
}
