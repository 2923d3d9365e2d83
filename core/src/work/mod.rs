//! Sharing work among threads with atomics alone.
