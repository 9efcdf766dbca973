//! Where the version of each key is kept: in memory, or in a real database.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use tokio::runtime::Handle;

use super::mysql::{self, Database};
use crate::base::Secret;
use crate::workload::keyspace::Key;

/// The real database failed a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueryFailed;

pub(super) enum Rows {
    /// Only the rows that have been written.
    Model(Mutex<HashMap<Key, u64>>),
    Real(RealRows),
}

/// A key gets the next row of its group when it is first asked for, so the tables need only as many
/// rows as the trial has keys in use.
pub(super) struct RealRows {
    pub database: Arc<Database>,
    /// The connections belong to the runtime that opened them, so queries run there.
    runtime: Handle,
    /// By group: how many rows there are, and the row of each key so far, from 1.
    groups: Vec<(u64, Mutex<HashMap<Key, u64>>)>,
}

impl RealRows {
    /// No row has the id 0, which stands for every key that exists nowhere.
    fn id_of(&self, key: Key) -> Result<u64, QueryFailed> {
        if !key.exists() {
            return Ok(0);
        }
        let (rows, ids) = &self.groups[key.group()];
        let mut ids = ids.lock().expect("nothing panics while it holds the rows");
        let next = ids.len() as u64 + 1;
        Some(*ids.entry(key).or_insert(next)).filter(|id| id <= rows).ok_or(QueryFailed)
    }
}

impl Rows {
    pub async fn real(url: &Secret, connections: u32, rows: &[u64]) -> Result<Self, mysql::Error> {
        let database = Arc::new(Database::create(url, connections, rows).await?);
        let groups = rows.iter().map(|&rows| (rows, Mutex::default())).collect();
        Ok(Self::Real(RealRows { database, runtime: Handle::current(), groups }))
    }

    pub async fn read(&self, key: Key) -> Result<Option<u64>, QueryFailed> {
        match self {
            Self::Model(rows) => {
                let rows = rows.lock().expect("nothing panics while it holds the rows");
                Ok(key.exists().then(|| rows.get(&key).copied().unwrap_or(0)))
            }
            Self::Real(real) => {
                let database = real.database.clone();
                let id = real.id_of(key)?;
                run(&real.runtime, async move { database.read(key.group() as u8, id).await }).await
            }
        }
    }

    /// A write that was overtaken changes nothing.
    pub async fn write(&self, key: Key, version: u64) -> Result<(), QueryFailed> {
        match self {
            Self::Model(rows) => {
                let mut rows = rows.lock().expect("nothing panics while it holds the rows");
                let row = rows.entry(key).or_default();
                *row = version.max(*row);
                Ok(())
            }
            Self::Real(real) => {
                let database = real.database.clone();
                let id = real.id_of(key)?;
                let write = async move { database.write(key.group() as u8, id, version).await };
                run(&real.runtime, write).await
            }
        }
    }
}

async fn run<T: Send + 'static>(
    runtime: &Handle,
    query: impl Future<Output = Result<T, mysql::Error>> + Send + 'static,
) -> Result<T, QueryFailed> {
    runtime.spawn(query).await.ok().and_then(Result::ok).ok_or(QueryFailed)
}
