//! What the command line changes about a scenario.

use std::str::FromStr;

/// The flags that change a scenario.
#[derive(Clone, Default)]
pub struct Overrides {
    pub only: Vec<String>,
    pub url: Option<String>,
    pub scale: Option<f64>,
    /// Each is `PATH=VALUE`.
    pub set: Vec<String>,
    /// Each is `NAME=COMMAND` or `NAME=URL`.
    pub services: Vec<String>,
    /// `PATH=A,B,C`.
    pub sweep: Option<String>,
    pub seed: Option<u64>,
    /// N of `--slice I/N`.
    pub sliced: Option<u32>,
}

/// One share of a distributed run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// From 0.
    pub index: u32,
    pub of: u32,
}

impl FromStr for Slice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(index, of): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, of: of.parse().ok()? })
        };
        let slice = text.split_once('/').and_then(parse).filter(|slice| slice.index < slice.of);
        slice.ok_or("expected I/N, with I from 0 to N-1, such as 0/4")
    }
}
