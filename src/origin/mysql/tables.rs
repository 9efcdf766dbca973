//! Making, filling and dropping the tables.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use mysql_async::Conn;
use mysql_async::prelude::Queryable;

const ROWS_PER_INSERT: usize = 5000;
const CAMPAIGNS: u64 = 16;

/// Only these generated names and numbers ever go into a statement.
pub(super) struct Tables {
    pub product: String,
    pub stock: String,
    pub campaign: String,
    exist: AtomicBool,
}

impl Tables {
    pub fn unique() -> Self {
        let run: u64 = rand::random();
        let [product, stock, campaign] =
            ["product", "stock", "campaign"].map(|table| format!("hotshard_{run:016x}_{table}"));
        Self { product, stock, campaign, exist: AtomicBool::new(false) }
    }

    pub fn list(&self) -> String {
        format!("{}, {}, {}", self.product, self.stock, self.campaign)
    }

    pub fn may_exist(&self) -> bool {
        self.exist.load(Ordering::Relaxed)
    }

    pub async fn create(
        &self,
        connection: &mut Conn,
        rows: &[(u8, u64)],
        extra: &[(u8, u64)],
    ) -> mysql_async::Result<()> {
        let Self { product, stock, campaign, exist } = self;
        let key = "grp TINYINT UNSIGNED, id BIGINT UNSIGNED, PRIMARY KEY (grp, id)";
        exist.store(true, Ordering::Relaxed);
        for table in [
            format!("{campaign} (id INT PRIMARY KEY, name VARCHAR(64), discount INT)"),
            format!("{product} ({key}, name VARCHAR(64), campaign INT)"),
            format!("{stock} ({key}, units INT, version BIGINT UNSIGNED)"),
        ] {
            connection.query_drop(format!("CREATE TABLE {table}")).await?;
        }

        let campaigns = (0..CAMPAIGNS).map(|id| format!("({id},'campaign {id}',{id})"));
        insert(connection, campaign, campaigns).await?;
        let products = products(rows, extra)
            .map(|(group, id)| format!("({group},{id},'product {id}',{})", id % CAMPAIGNS));
        insert(connection, product, products).await?;
        connection
            .query_drop(format!("INSERT INTO {stock} SELECT grp, id, 100, 0 FROM {product}"))
            .await
    }

    pub async fn remove(&self, connection: &mut Conn) -> mysql_async::Result<()> {
        connection.query_drop(format!("DROP TABLE IF EXISTS {}", self.list())).await?;
        self.exist.store(false, Ordering::Relaxed);
        Ok(())
    }
}

async fn insert(
    connection: &mut Conn,
    table: &str,
    mut rows: impl Iterator<Item = String>,
) -> mysql_async::Result<()> {
    loop {
        let batch: Vec<_> = rows.by_ref().take(ROWS_PER_INSERT).collect();
        if batch.is_empty() {
            return Ok(());
        }
        connection.query_drop(format!("INSERT INTO {table} VALUES {}", batch.join(","))).await?;
    }
}

/// Each product once, though `extra` may repeat itself or `rows`.
fn products(rows: &[(u8, u64)], extra: &[(u8, u64)]) -> impl Iterator<Item = (u8, u64)> {
    let covered = |&(group, id): &(u8, u64)| {
        rows.iter().any(|&(other, count)| other == group && (1..=count).contains(&id))
    };
    let extra: BTreeSet<_> = extra.iter().copied().filter(|product| !covered(product)).collect();
    rows.iter().flat_map(|&(group, count)| (1..=count).map(move |id| (group, id))).chain(extra)
}
