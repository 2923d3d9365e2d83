//! Norms, activations, RoPE and the delta rule against their definitions in f64.

use quernel_core::Cpu;
use quernel_core::ops::{self, Gate, Pairing};

use crate::random::Random;
use crate::same_everywhere;

/// Checks an operation in place on inputs of several lengths, given also a second input.
#[track_caller]
fn check(operation: impl Fn(Cpu, &mut [f32], &[f32]), definition: impl Fn(&[f64], &[f64], usize) -> f64) {
    for (len, size) in [(2, 1.0), (16, 1e-3), (38, 8.0), (576, 200.0)] {
        let x: Vec<f32> = Random(len as u64).floats(len).iter().map(|x| x * size).collect();
        let y = Random(0).floats(len);
        let actual = same_everywhere(|cpu| {
            let mut x = x.clone();
            operation(cpu, &mut x, &y);
            x
        });
        let [x, y] = [x, y].map(|values| values.into_iter().map(f64::from).collect::<Vec<_>>());
        for (index, actual) in actual.into_iter().enumerate() {
            let expected = definition(&x, &y, index);
            assert!(
                (f64::from(actual) - expected).abs() < 4e-6 * f64::from(size.max(1.0)),
                "{actual} for {expected}"
            );
        }
    }
}

#[test]
fn rms_norm() {
    check(
        |cpu, x, y| ops::rms_norm(cpu, x, y, 1e-5).unwrap(),
        |x, y, i| x[i] * y[i] / (x.iter().map(|x| x * x).sum::<f64>() / x.len() as f64 + 1e-5).sqrt(),
    );
    assert!(ops::inverse_rms(Cpu::best(), &[1e30, 1.0], 1e-5).is_nan());
}

#[test]
fn gates() {
    check(
        |cpu, x, y| ops::gate(cpu, Gate::Silu, x, y).unwrap(),
        |x, y, i| x[i] / (1.0 + (-x[i]).exp()) * y[i],
    );
    let inner = |x: f64| (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
    check(
        |cpu, x, y| ops::gate(cpu, Gate::Gelu, x, y).unwrap(),
        |x, y, i| x[i] / 2.0 * (1.0 + inner(x[i]).tanh()) * y[i],
    );
    check(|cpu, x, y| ops::gate(cpu, Gate::Sigmoid, x, y).unwrap(), |x, y, i| y[i] / (1.0 + (-x[i]).exp()));
}

#[test]
fn gelu() {
    check(|cpu, x, _| ops::gelu(cpu, x), |x, _, i| x[i] / 2.0 * (1.0 + libm::erf(x[i] / 2f64.sqrt())));
}

#[test]
fn center() {
    check(|cpu, x, _| ops::center(cpu, x), |x, _, i| x[i] - x.iter().sum::<f64>() / x.len() as f64);
}

#[test]
fn delta_rule() {
    const N: usize = ops::DELTA_VALUES;
    let (rows, decay, rate) = (7, 0.75, 0.5);
    let [before, query, key, values] =
        [(1, rows * N), (2, rows), (3, rows), (4, N)].map(|(seed, len)| Random(seed).floats(len));
    let actual = same_everywhere(|cpu| {
        let mut all = [&before[..], &values].concat();
        let (outputs, state) = all.as_chunks_mut().0.split_last_mut().unwrap();
        ops::delta_rule(cpu, state, [&query, &key], [decay, rate], outputs).unwrap();
        all
    });
    let recall =
        |column: &[f64], by: &[f32]| column.iter().zip(by).map(|(s, &x)| s * f64::from(x)).sum::<f64>();
    for (index, &value) in values.iter().enumerate() {
        let mut column: Vec<f64> = before[index..].iter().step_by(N).map(|&s| f64::from(s * decay)).collect();
        let change = (f64::from(value) - recall(&column, &key)) * f64::from(rate);
        column.iter_mut().zip(&key).for_each(|(s, &k)| *s += change * f64::from(k));
        column.push(recall(&column, &query));
        for (&actual, expected) in actual[index..].iter().step_by(N).zip(column) {
            assert!((f64::from(actual) - expected).abs() < 1e-5, "{actual} for {expected}");
        }
    }
    assert!(ops::delta_rule(Cpu::best(), &mut [], [&query, &key], [decay, rate], &mut [0.0; N]).is_err());
}

#[test]
fn soft_cap() {
    check(|cpu, x, _| ops::soft_cap(cpu, x, 30.0), |x, _, i| 30.0 * (x[i] / 30.0).tanh());
    let mut faults = [f32::INFINITY, f32::NAN];
    ops::soft_cap(Cpu::best(), &mut faults, 30.0);
    assert!(faults.iter().all(|x| x.is_nan()));
}

#[test]
fn sums_and_products() {
    check(|cpu, x, y| ops::add(cpu, x, y).unwrap(), |x, y, i| x[i] + y[i]);
    check(|cpu, x, _| ops::scale(cpu, x, 0.3), |x, _, i| x[i] * 0.3);
    check(|cpu, x, y| ops::add_products(cpu, x, y, y).unwrap(), |x, y, i| x[i] + y[i] * y[i]);
    assert!(ops::add(Cpu::best(), &mut [0.0; 2], &[0.0; 3]).is_err());
}

#[test]
fn rope() {
    for pairing in [Pairing::Adjacent, Pairing::Halves] {
        check(
            |cpu, x, frequencies| {
                let mut turns = vec![0.0; x.len()];
                ops::rope_turns(4, &frequencies[..x.len() / 2], &mut turns).unwrap();
                ops::rope(cpu, pairing, x, &turns).unwrap();
            },
            |x, frequencies, i| {
                let half = x.len() / 2;
                let (pair, partner) = if pairing == Pairing::Adjacent {
                    (i / 2, i ^ 1)
                } else {
                    (i % half, (i + half) % x.len())
                };
                let (sine, cosine) = (4.0 * frequencies[pair]).sin_cos();
                x[i] * cosine + x[partner] * if partner > i { -sine } else { sine }
            },
        );
        assert!(ops::rope(Cpu::best(), pairing, &mut [0.0; 4], &[0.0; 3]).is_err());
    }
}
