//! Every kernel against the scalar level bit for bit, and against f64 arithmetic on decoded values.

mod activations;
mod any_matrix;
mod attention;
#[cfg(CQ)]
mod cq;
#[cfg_attr(not(CQ), allow(dead_code))]
mod cq_files;
mod formats;
mod halves;
#[cfg(sme2)]
mod matrix_unit;
mod ops;
mod products;
mod random;
mod sizes;

use std::io::Write;

use quernel_core::{Cpu, Format, Level, TensorType};

/// Every level that this CPU has, scalar first.
fn cpus() -> Vec<Cpu> {
    Level::ALL.iter().filter_map(|&level| detect(level)).collect()
}

#[allow(unsafe_code)]
fn detect(level: Level) -> Option<Cpu> {
    #[cfg(sme2)]
    if level == Level::Sme2 {
        return matrix_unit::detect();
    }
    #[cfg(target_arch = "aarch64")]
    {
        use std::arch::is_aarch64_feature_detected as has;
        if has!("dotprod") && (level != Level::I8mm || has!("i8mm")) {
            // SAFETY: the operating system reports these extensions.
            return unsafe { Cpu::assume(level) };
        }
    }
    Cpu::new(level)
}

/// Whether a format's blocks are sums of integers. The others stay on i8mm at the level sme2.
fn suits_matrix_unit(format: Format) -> bool {
    format.ty().block_values() > 1 && format.ty() != TensorType::NVFP4
}

/// The bits of each value, with all NaNs alike.
fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() }).collect()
}

/// What `compute` gives, which has to be the same at every level.
#[track_caller]
fn same_everywhere(compute: impl Fn(Cpu) -> Vec<f32>) -> Vec<f32> {
    let expected = compute(Cpu::SCALAR);
    for cpu in cpus() {
        assert_eq!(bits(&compute(cpu)), bits(&expected), "{}", cpu.level());
    }
    expected
}

#[test]
fn detection_agrees_with_std_and_names_what_is_skipped() {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        let avx2 = has!("avx2") && has!("fma") && has!("f16c");
        assert_eq!(Cpu::new(Level::Avx2).is_some(), avx2);
        assert_eq!(Cpu::new(Level::AvxVnni).is_some(), avx2 && has!("avxvnni"));
        assert_eq!(
            Cpu::new(Level::Avx512).is_some(),
            has!("avx512vnni") && has!("avx512bw") && has!("avx512vl")
        );
    }
    assert_eq!(Some(Cpu::best()), Level::ALL.iter().rev().find_map(|&level| Cpu::new(level)));
    let skipped: Vec<_> = Level::ALL
        .iter()
        .filter(|&&level| !cpus().iter().any(|cpu| cpu.level() == level))
        .map(|l| l.name())
        .collect();
    // Written past the harness, which hides what passing tests print.
    writeln!(std::io::stderr(), "skipped, since this CPU lacks them: {}", skipped.join(", ")).unwrap();
}
