//! origin

pub mod mysql;
