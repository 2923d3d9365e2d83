//! Every unit is done once, in the right place, whatever the number of threads.

use quernel_core::work::{Grid, Phase, Units};

use crate::{HUGE, pool};

const THREADS: [usize; 6] = [1, 2, 3, 7, 16, 64];

/// Adds to each element its own position, so that a miss and a repeat both show.
fn stamp(mut piece: Grid<'_, usize>, width: usize) {
    let (top, left) = piece.origin();
    for (row, values) in (top..).zip(piece.rows_mut()) {
        (left..).zip(values).for_each(|(column, value)| *value += row * width + column + 1);
    }
}

fn is_stamped(values: &[usize]) -> bool {
    values.iter().copied().eq(1..=values.len())
}

#[test]
fn every_split_covers_its_grid_once() {
    for pool in THREADS.map(pool) {
        let workers = &mut vec![(); pool.threads()];
        for width in [0, 1, 511, 512, 513, 1536, 4164] {
            for cut in 0..3 {
                let mut values = vec![0; 5 * width];
                let grid = Grid::new(&mut values, 5, width);
                let split = match cut {
                    0 => grid.by_rows(2),
                    1 => grid.by_columns(16),
                    _ => grid.by_tiles(2, 100),
                };
                pool.run(HUGE, workers, split, |_, _, piece| stamp(piece, width));
                assert!(is_stamped(&values), "{pool:?}, width {width}, cut {cut}");
            }
        }
    }
}

#[test]
fn the_second_phase_reads_all_of_the_first() {
    for pool in THREADS.map(pool) {
        for length in [0, 1, 8, 9, 1000] {
            let (mut numbers, mut flags, mut sums) = (vec![0; length], vec![0u8; length], [0; 50]);
            pool.fused(
                HUGE,
                &mut vec![(); pool.threads()],
                (Grid::from(&mut numbers[..]).by_columns(8), Grid::from(&mut flags[..]).by_columns(8)),
                |_, _, (numbers, mut flags)| {
                    stamp(numbers, length);
                    flags.row_mut(0).fill(2);
                },
                Grid::from(&mut sums[..]).by_columns(1),
                |_, (numbers, flags), _, mut sums| {
                    sums.row_mut(0).fill(numbers.iter().zip(flags).map(|(n, &f)| n * usize::from(f)).sum());
                },
            );
            assert_eq!(sums, [length * (length + 1); 50], "{pool:?}");
        }
    }
}

#[test]
fn outputs_can_follow_each_other_in_one_phase() {
    let pool = pool(3);
    let (mut queries, mut keys) = (vec![0; 2 * 90], vec![0; 2 * 30]);
    let phase = [
        Grid::new(&mut queries, 2, 90).by_columns(10),
        Grid::new(&mut keys, 2, 30).by_columns(10).starting_at(9),
    ];
    pool.run(HUGE, &mut [(); 3], phase, |_, units, [queries, keys]| {
        assert_eq!(queries.columns() + keys.columns(), units.len() * 10);
        stamp(queries, 90);
        stamp(keys, 30);
    });
    assert!(is_stamped(&queries) && is_stamped(&keys));
}

#[test]
fn threads_take_whole_grains_into_their_own_scratch() {
    let mut taken = vec![Vec::new(); 7];
    pool(7).run(HUGE, &mut taken, Units(1003).with_grain(8), |taken, units, ()| {
        taken.push((std::thread::current().id(), units));
    });
    assert!(taken.iter().all(|own| own.iter().all(|(thread, _)| *thread == own[0].0)));
    let mut ranges: Vec<_> = taken.into_iter().flatten().map(|(_, units)| units).collect();
    ranges.sort_by_key(|units| units.start);
    assert!(ranges.iter().all(|units| units.start % 8 == 0));
    assert!(ranges.into_iter().flatten().eq(0..1003));
}
