//! Entries are compared on equal terms.
