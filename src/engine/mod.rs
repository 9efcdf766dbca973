//! Generates the load and measures it: the workers, the one request loop, the statistics, and the
//! ledger of writes with its audit.

mod audit;
mod context;
mod ledger;
mod pool;
mod stats;
mod unpaid;
mod worker;

pub use audit::{Audit, AuditScope, audit};
pub use context::{WorkerContext, WorkerOutput};
pub use ledger::Ledger;
pub use pool::{WorkerError, WorkerPool};
pub use stats::{Collected, Collector, StatsAccumulator, Tick, TickStats, Times};
