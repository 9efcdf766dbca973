//! The load that headroom reports can be held.
