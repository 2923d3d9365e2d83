//! The parts that the public API does not reach.

use std::fs;
use std::io::{ErrorKind, Write};

use quernel_base::prelude::*;

use super::*;
use crate::os::buffer::Buffer;

#[test]
fn buffers_are_zeroed_aligned_and_fallible() {
    for allocate in [Buffer::zeroed, Buffer::huge] {
        for len in [0, 1, 65, 70_001, (2 << 20) + 1] {
            let mut buffer = allocate(len).unwrap();
            assert_eq!(buffer.as_ptr().addr() % 64, 0);
            assert!(*buffer == *vec![0; len]);
            buffer.fill(7);
            assert!(*Bytes::from(buffer) == *vec![7; len]);
        }
        for len in [isize::MAX as usize + 1, usize::MAX] {
            assert_eq!(allocate(len).err().unwrap().kind(), ErrorKind::OutOfMemory);
        }
    }
}

#[test]
fn bytes_stay_the_same_when_sliced_released_and_populated() {
    let data: Vec<u8> = (0..100_000u32).map(|index| (index % 251) as u8).collect();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&data).unwrap();
    let copy = bytes::read(file.as_file(), 0, data.len()).unwrap();
    for bytes in [Bytes::open(file.path()).unwrap(), data.clone().into(), copy.into()] {
        for range in [0..0, 0..99_999, 4090..9000, 99_999..99_999] {
            let part = bytes.slice(1..100_000).slice(range.clone());
            part.populate();
            part.release();
            assert!(*part == data[1..][range]);
        }
        assert!(*bytes == data);
    }
}

/// The resident kilobytes of the mapping that holds these bytes.
#[cfg(target_os = "linux")]
fn resident_kilobytes(bytes: &[u8]) -> usize {
    let holds = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&bytes.as_ptr().addr()).then_some(())
    };
    let maps = fs::read_to_string("/proc/self/smaps").unwrap();
    let rss =
        maps.lines().skip_while(|line| holds(line).is_none()).find_map(|line| line.strip_prefix("Rss:"));
    rss.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn populating_and_releasing_change_the_resident_set() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&vec![1; 4 << 20]).unwrap();
    let bytes = Bytes::open(file.path()).unwrap();
    assert_eq!(resident_kilobytes(&bytes), 0);
    bytes.populate();
    assert_eq!(resident_kilobytes(&bytes), 4096);
    bytes.slice(0..2 << 20).release();
    assert_eq!(resident_kilobytes(&bytes), 2048);
}
