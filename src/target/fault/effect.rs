//! What a fault leaves behind.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::Error;

/// Does nothing until it is awaited.
pub type Undo<'a> = LocalBoxFuture<'a, Result<(), Error>>;

pub enum Effect<'a> {
    /// It happened once, and nothing takes it back.
    Done,
    /// It happened once and left healthy servers, so it is taken back only if `for` says so.
    Reversible(Undo<'a>),
    /// It is in force until `for` has passed or the trial ends. Only `kill` outlasts the trial.
    Lasting(Undo<'a>),
}

impl<'a> Effect<'a> {
    pub fn reversible(undo: impl Future<Output = Result<(), Error>> + 'a) -> Self {
        Self::Reversible(undo.boxed_local())
    }

    pub fn lasting(undo: impl Future<Output = Result<(), Error>> + 'a) -> Self {
        Self::Lasting(undo.boxed_local())
    }

    /// A lasting effect whose undo is instant and cannot fail.
    pub fn until(undo: impl FnOnce() + 'a) -> Self {
        Self::lasting(async {
            undo();
            Ok(())
        })
    }
}
