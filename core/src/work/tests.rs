use std::vec::Vec;
use std::{iter, vec};

use super::*;

fn claim_all(cursor: &Cursor) -> Vec<Claim> {
    iter::from_fn(|| cursor.claim(0)).collect()
}

#[test]
fn grains_shrink_and_cover_every_ticket() {
    let cursor = Cursor::new();
    cursor.start([20, 0], 2);
    let claims = claim_all(&cursor);
    let sizes: Vec<_> = claims.iter().map(|claim| claim.tickets.len()).collect();
    assert_eq!(sizes, [5, 3, 3, 2, 1, 1, 1, 1, 1, 1, 1]);
    assert!(claims.into_iter().flat_map(|claim| claim.tickets).eq(0..20));
}

#[test]
fn the_second_phase_waits_for_the_last_ticket_of_the_first() {
    let cursor = Cursor::new();
    cursor.start([2, 1], 2);
    assert_eq!(cursor.claim(2), None, "worker 2 is beyond the budget");
    assert_eq!(claim_all(&cursor), [0..1, 1..2].map(|tickets| Claim { phase: 0, tickets }));
    assert_eq!(cursor.finish(1), Progress::Pending);
    assert_eq!(cursor.claim(1), None);
    assert_eq!(cursor.finish(1), Progress::Opened);
    assert_eq!(cursor.finish(0), Progress::Pending);
    assert_eq!(cursor.claim(1), Some(Claim { phase: 1, tickets: 0..1 }));
    assert!(!cursor.is_done());
    assert_eq!(cursor.finish(1), Progress::Done);
    assert!(cursor.is_done());
}

#[test]
fn more_tickets_than_a_word_can_count_pass_through() {
    let cursor = Cursor::new();
    for _ in 0..3 {
        cursor.start([0, usize::MAX], 2);
        let end = claim_all(&cursor).into_iter().fold(0, |end, Claim { phase, tickets }| {
            assert_eq!((phase, tickets.start), (1, end));
            tickets.end
        });
        assert_eq!((end, cursor.finish(end)), (usize::MAX, Progress::Done));
    }
}

/// The simulated time of a job, given each worker's time for a ticket. Earlier workers claim first.
fn duration(tickets: usize, slowness: &[usize]) -> usize {
    let cursor = Cursor::new();
    cursor.start([tickets, 0], slowness.len());
    let mut busy_until = vec![0; slowness.len()];
    loop {
        let worker = (0..slowness.len()).min_by_key(|&worker| busy_until[worker]).unwrap();
        match cursor.claim(worker) {
            Some(claim) => busy_until[worker] += claim.tickets.len() * slowness[worker],
            None => return busy_until.into_iter().max().unwrap(),
        }
    }
}

#[test]
fn a_worker_four_times_slower_costs_under_a_tenth() {
    for fast in [1, 2, 3, 4, 7, 15] {
        for tickets in [32, 47, 100, 1000].map(|each| each * fast) {
            let without = duration(tickets, &vec![1; fast]);
            for place in 0..=fast {
                let mut slowness = vec![1; fast];
                slowness.insert(place, 4);
                assert!(duration(tickets, &slowness) * 10 <= without * 11, "{tickets} on {slowness:?}");
            }
        }
    }
}

#[test]
fn a_job_for_no_threads_is_still_for_worker_0() {
    let cursor = Cursor::default();
    cursor.start([3, 0], 0);
    assert_eq!(cursor.claim(0), Some(Claim { phase: 0, tickets: 0..3 }));
}

#[test]
fn views_of_views_keep_their_place() {
    let mut values: Vec<_> = (0..20).collect();
    let mut grid = Grid::new(&mut values, 4, 5);
    let mut inner = grid.reborrow().view(1.., 1..4).view(1..=2, 1..);
    assert_eq!((inner.origin(), inner.rows(), inner.columns()), ((2, 2), 2, 2));
    assert_eq!([inner.row(0), inner.row(1)], [[12, 13], [17, 18]]);
    assert_eq!(inner.as_mut_slice(), None);
    inner.row_mut(1)[1] = -1;
    assert_eq!(grid.reborrow().view(3.., 2..).as_mut_slice().unwrap(), [17, -1, 19]);
    assert_eq!(grid.reborrow().view(4.., 5..).as_mut_slice().unwrap(), []);
    let (left, right) = grid.split_at_column(1);
    assert_eq!((left.row(1), right.row(1)), (&[5][..], &[6, 7, 8, 9][..]));
}

#[test]
fn nothing_outside_a_grid_can_be_reached() {
    let refused = |attempt: fn(&mut [u8])| std::panic::catch_unwind(|| attempt(&mut [0; 6])).is_err();
    assert!(refused(|data| _ = Grid::new(data, 2, 4)));
    assert!(refused(|data| _ = Grid::new(data, usize::MAX / 2 + 1, 2)));
    assert!(refused(|data| _ = Grid::new(data, 2, 3).view(..1, ..).row(1)));
    assert!(refused(|data| _ = Grid::new(data, 2, 3).view(.., 1..).view(.., ..3)));
    assert!(refused(|data| _ = Grid::new(data, 2, 3).view(..=usize::MAX, ..)));
    assert!(refused(|data| _ = Grid::new(data, 2, 3).split_at_column(4)));
}
