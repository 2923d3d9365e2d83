//! `quernel._native`: a session for Python. `quernel/__init__.py` is the API, and `_native.pyi` has these types.
//!
//! Every call that can take long lets go of the GIL, and looks for signals as it goes.

mod errors;
mod signals;

use std::ops::ControlFlow;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use quernel_session::request::parse;
use quernel_session::{Error, ErrorKind, Step, spell};

use crate::signals::interruptibly;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Reply, Session};
}

#[pyclass(frozen, module = "quernel._native")]
struct Session(quernel_session::Session);

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, model: PathBuf, options: &str) -> PyResult<Self> {
        interruptibly(py, |is_interrupted| {
            let progress = |_: quernel_session::api::ImportProgress<'_>| {
                if is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            quernel_session::Session::open(&model, parse(options.as_bytes()).map_err(malformed)?, &progress)
                .map(Self)
        })
    }

    fn describe(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.describe().to_string())
    }

    fn tokenize(&self, py: Python<'_>, text: &str, special: bool) -> PyResult<Vec<u32>> {
        interruptibly(py, |_| self.0.tokenize(text, special))
    }

    fn detokenize(&self, py: Python<'_>, ids: Vec<u32>) -> PyResult<String> {
        interruptibly(py, |_| self.0.detokenize(&ids))
    }

    fn reply(&self, py: Python<'_>, request: &str) -> PyResult<Reply> {
        interruptibly(py, |_| {
            self.0.reply(parse(request.as_bytes()).map_err(malformed)?).map(|reply| Reply(reply.into()))
        })
    }

    fn logits<'py>(&self, py: Python<'py>, ids: Vec<u32>) -> PyResult<Bound<'py, PyByteArray>> {
        floats(py, interruptibly(py, |is_interrupted| self.0.logits(&ids, is_interrupted))?)
    }

    fn embed<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<String>,
        truncate: bool,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        floats(
            py,
            interruptibly(py, |is_interrupted| self.0.embed(&borrowed(&texts), truncate, is_interrupted))?,
        )
    }

    fn rerank<'py>(
        &self,
        py: Python<'py>,
        query: &str,
        texts: Vec<String>,
        truncate: bool,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        floats(
            py,
            interruptibly(py, |is_interrupted| {
                self.0.rerank(query, &borrowed(&texts), truncate, is_interrupted)
            })?,
        )
    }
}

/// The lock is never taken: Python lends it to one call at a time, and only needs it to be `Sync`.
#[pyclass(module = "quernel._native")]
struct Reply(std::sync::Mutex<quernel_session::Reply>);

#[pymethods]
impl Reply {
    /// The next event as its kind and text, or with `all` those up to the end, which is an event too.
    fn read(&mut self, py: Python<'_>, all: bool) -> PyResult<Vec<(&'static str, String)>> {
        let reply = self.0.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        interruptibly(py, |is_interrupted| {
            let mut events = Vec::new();
            while (all || events.is_empty()) && !is_interrupted() {
                match reply.step()? {
                    Step::Reading { .. } | Step::Nothing => {}
                    Step::Event(event) => events.push(spell(event)),
                    Step::End(reason) => {
                        events.push(("end", reason.into()));
                        break;
                    }
                }
            }
            Ok(events)
        })
    }
}

fn malformed(complaint: String) -> Error {
    Error::new(ErrorKind::Invalid, format!("the request {complaint}"))
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

fn floats(py: Python<'_>, values: Vec<f32>) -> PyResult<Bound<'_, PyByteArray>> {
    let bytes: &[u8] = bytemuck::cast_slice(&values);
    PyByteArray::new_with(py, bytes.len(), |out| {
        out.copy_from_slice(bytes);
        Ok(())
    })
}
