//! Real traffic: what a live server can be asked about it, `scan`, and `import`.

pub mod import;
pub mod probe;
pub mod scan;
