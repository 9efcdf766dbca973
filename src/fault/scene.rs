//! What the faults of one trial share.

use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use super::holds::{Hold, Holds};
use super::{Controls, Error};
use crate::client::Node;
use crate::lab::Lab;

pub struct Scene<'a> {
    pub controls: Controls<'a>,
    pub holds: Holds,
    /// Held through a failover: two elections at once can split the votes, and both fail.
    pub election: Mutex<()>,
    /// Whether the trial has ended.
    pub over: watch::Sender<bool>,
}

impl<'a> Scene<'a> {
    pub fn new(controls: Controls<'a>) -> Self {
        let (holds, election, over) = Default::default();
        Self { controls, holds, election, over }
    }

    pub fn server(&self, node: Arc<Node>) -> Result<Server<'_>, Error> {
        Ok(Server { node, lab: self.controls.lab.ok_or(Error::NotOurs)?, scene: self })
    }
}

/// A node of the lab. Faults that act on a server take nothing else, so that none of them can
/// reach a user's own.
pub struct Server<'a> {
    pub node: Arc<Node>,
    pub lab: &'a Lab,
    pub scene: &'a Scene<'a>,
}

impl Server<'_> {
    pub fn alive(self) -> Result<Self, Error> {
        if self.scene.holds.on(self.node.id).contains(&Hold::Dead) {
            return Err(Error::Dead(self.node.address.clone()));
        }
        Ok(self)
    }
}
