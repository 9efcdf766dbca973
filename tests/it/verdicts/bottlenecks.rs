//! The result says what filled.
