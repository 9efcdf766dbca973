//! Where the version of each key is kept: in memory, or in a real database.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use tokio::runtime::Handle;

use super::mysql::{self, Database};
use crate::keyspace::{Key, Keyspace};
use crate::scenario::{Kind, Secret};

/// The real database failed a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueryFailed;

pub(super) enum Rows {
    /// Only the rows that have been written.
    Model(Mutex<HashMap<Key, u64>>),
    /// Its connections belong to the runtime that opened them, so queries run there.
    Real(Arc<Database>, Handle),
}

impl Rows {
    pub async fn real(
        url: &Secret,
        connections: u32,
        keyspace: &Keyspace,
    ) -> Result<Self, mysql::Error> {
        let groups = keyspace.groups().enumerate().filter(|(_, group)| group.kind == Kind::String);
        let ranges: Vec<_> = groups.map(|(index, group)| (index as u8, group.count)).collect();
        let hot: Vec<_> = keyspace.hot_keys().map(|key| (key.group() as u8, key.row())).collect();
        let database = Database::create(url, connections, &ranges, &hot).await?;
        Ok(Self::Real(Arc::new(database), Handle::current()))
    }

    pub async fn read(&self, key: Key) -> Result<Option<u64>, QueryFailed> {
        match self {
            Self::Model(rows) => {
                let rows = rows.lock().expect("nothing panics while it holds the rows");
                Ok(key.exists().then(|| rows.get(&key).copied().unwrap_or(0)))
            }
            Self::Real(database, runtime) => {
                let database = database.clone();
                run(runtime, async move { database.read(key.group() as u8, key.row()).await }).await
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
            Self::Real(database, runtime) => {
                let database = database.clone();
                run(
                    runtime,
                    async move { database.write(key.group() as u8, key.row(), version).await },
                )
                .await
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
