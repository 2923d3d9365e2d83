//! The forward pass: the one that every architecture runs, over the tokens of any number of sequences.

mod attention;
mod buffers;
mod convolution;
mod delta_net;
mod embedding;
mod experts;
mod feed_forward;
mod pass;
mod products;
mod profile;
mod residual;
mod results;
mod routing;
mod workers;

pub(crate) use self::buffers::LOGIT_ROWS;
pub(crate) use self::embedding::Row;
pub(crate) use self::pass::{Pass, Segment, Sequences};
#[cfg(feature = "std")]
pub(crate) use self::profile::Profile;
pub(crate) use self::workers::Observer;
