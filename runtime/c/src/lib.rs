//! The functions of `include/quernel_model.h`. They convert values, and a session does the rest.
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "the header states once what every pointer must be")]

mod model;
mod numbers;
mod outcome;
mod raw;
mod reply;
