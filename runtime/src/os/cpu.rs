//! What the operating system says about processors.
