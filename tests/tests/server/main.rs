//! The server, on loopback and with tiny models.

mod access;
mod chat;
mod completions;
mod connections;
mod refusals;
mod support;
mod vectors;
