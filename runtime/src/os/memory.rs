//! Mapped files and large allocations.
