//! A goal holds only where the run has shown that it does.
