//! Support shared by the whole-model tests.
