//! What faults are doing to each server, so that one fault's undo does not end another.

use std::cell::RefCell;

use crate::client::NodeId;
use crate::scenario::ByteSize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Dead,
    Frozen,
    Paused,
    Memory(ByteSize),
}

/// The right to release one hold.
pub struct Ticket(usize);

#[derive(Default)]
pub struct Holds(RefCell<Vec<Option<(NodeId, Hold)>>>);

impl Holds {
    pub fn take(&self, node: NodeId, hold: Hold) -> Ticket {
        let mut holds = self.0.borrow_mut();
        if hold == Hold::Dead {
            // All else was the state of a process that is now gone.
            for entry in holds.iter_mut() {
                entry.take_if(|&mut (held, by)| held == node && by != Hold::Dead);
            }
        }
        holds.push(Some((node, hold)));
        Ticket(holds.len() - 1)
    }

    /// Whether the server must now be changed back: the hold still stood, and has no twin.
    pub fn release(&self, ticket: Ticket) -> bool {
        let mut holds = self.0.borrow_mut();
        let released = holds[ticket.0].take();
        released.is_some() && !holds.contains(&released)
    }

    pub fn on(&self, node: NodeId) -> Vec<Hold> {
        let holds = self.0.borrow();
        holds.iter().flatten().filter(|(held, _)| *held == node).map(|&(_, hold)| hold).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_changed_back_by_the_last_of_its_holds() {
        let holds = Holds::default();
        let [first, second, elsewhere] = [0, 0, 1].map(|node| holds.take(node, Hold::Frozen));
        assert!(!holds.release(first));
        assert!(holds.release(second));
        assert!(holds.release(elsewhere));
    }

    #[test]
    fn death_leaves_nothing_else_to_undo() {
        let holds = Holds::default();
        let paused = holds.take(0, Hold::Paused);
        let dead = holds.take(0, Hold::Dead);
        assert!(holds.release(dead));
        let paused_again = holds.take(0, Hold::Paused);
        assert!(!holds.release(paused));
        assert_eq!(holds.on(0), [Hold::Paused]);
        assert!(holds.release(paused_again));
    }
}
