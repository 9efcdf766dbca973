//! Why a fault could not be applied or undone.

use crate::base::Address;
use crate::client;
use crate::target::lab;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no shard {number}, only {shards}")]
    NoShard { number: u32, shards: usize },
    #[error("shard {0} has no replica")]
    NoReplica(usize),
    #[error("it acts on a server, and hotshard never does that to your own")]
    NotOurs,
    #[error("{0} had been killed")]
    Dead(Address),
    #[error("{0} was not promoted in time")]
    NotPromoted(Address),
    #[error("the big key was no longer on {0}")]
    BigKeyGone(Address),
    #[error("it was still under way when the trial ended")]
    Unfinished,
    #[error(transparent)]
    Client(#[from] client::Error),
    #[error(transparent)]
    Lab(#[from] lab::Error),
}
