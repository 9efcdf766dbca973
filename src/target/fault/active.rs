//! What faults are doing to each server, so that one fault's undo does not end another.

use std::cell::RefCell;

use crate::client::NodeId;
use crate::scenario::ByteSize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActiveFault {
    Dead,
    Frozen,
    Paused,
    Memory(ByteSize),
}

/// The right to release one hold.
pub struct FaultId(usize);

#[derive(Default)]
pub struct ActiveFaults(RefCell<Vec<Option<(NodeId, ActiveFault)>>>);

impl ActiveFaults {
    pub fn take(&self, node: NodeId, fault: ActiveFault) -> FaultId {
        let mut active = self.0.borrow_mut();
        if fault == ActiveFault::Dead {
            // All else was the state of a process that is now gone.
            for entry in active.iter_mut() {
                entry.take_if(|&mut (held, by)| held == node && by != ActiveFault::Dead);
            }
        }
        active.push(Some((node, fault)));
        FaultId(active.len() - 1)
    }

    /// Whether the server must now be changed back: the hold still stood, and has no twin.
    pub fn release(&self, id: FaultId) -> bool {
        let mut active = self.0.borrow_mut();
        let released = active[id.0].take();
        released.is_some() && !active.contains(&released)
    }

    pub fn on(&self, node: NodeId) -> Vec<ActiveFault> {
        let active = self.0.borrow();
        active.iter().flatten().filter(|(held, _)| *held == node).map(|&(_, fault)| fault).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_changed_back_by_the_last_of_its_holds() {
        let active = ActiveFaults::default();
        let [first, second, elsewhere] =
            [0, 0, 1].map(|node| active.take(node, ActiveFault::Frozen));
        assert!(!active.release(first));
        assert!(active.release(second));
        assert!(active.release(elsewhere));
    }

    #[test]
    fn death_leaves_nothing_else_to_undo() {
        let active = ActiveFaults::default();
        let paused = active.take(0, ActiveFault::Paused);
        let dead = active.take(0, ActiveFault::Dead);
        assert!(active.release(dead));
        let paused_again = active.take(0, ActiveFault::Paused);
        assert!(!active.release(paused));
        assert_eq!(active.on(0), [ActiveFault::Paused]);
        assert!(active.release(paused_again));
    }
}
