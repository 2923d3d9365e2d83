//! From errors to the exceptions of `quernel/_errors.py`.

use pyo3::prelude::*;
use quernel_session::Error;

pub fn exception(py: Python<'_>, error: Error) -> PyErr {
    let made = py
        .import("quernel._errors")
        .and_then(|errors| errors.call_method1("make", (error.kind.name(), error.message)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}
