//! The statements that make, fill and drop the tables.

const ROWS_PER_INSERT: u64 = 5000;
const CAMPAIGNS: u64 = 16;

/// Only these generated names and numbers ever go into a statement.
pub(super) struct Tables {
    pub product: String,
    pub stock: String,
    pub campaign: String,
}

impl Tables {
    pub fn unique() -> Self {
        let run: u64 = rand::random();
        let [product, stock, campaign] =
            ["product", "stock", "campaign"].map(|table| format!("hotshard_{run:016x}_{table}"));
        Self { product, stock, campaign }
    }

    pub fn list(&self) -> String {
        format!("{}, {}, {}", self.product, self.stock, self.campaign)
    }

    /// Each group gets the ids from 1 to its number of `rows`. No statement is large.
    pub fn create(&self, rows: &[u64]) -> impl Iterator<Item = String> {
        let Self { product, stock, campaign } = self;
        let key = "grp TINYINT UNSIGNED, id BIGINT UNSIGNED, PRIMARY KEY (grp, id)";
        let campaigns = (0..CAMPAIGNS).map(|id| format!("({id},'campaign {id}',{id})"));
        let tables = [
            format!("CREATE TABLE {campaign} (id INT PRIMARY KEY, name VARCHAR(64), discount INT)"),
            format!("CREATE TABLE {product} ({key}, name VARCHAR(64), campaign INT)"),
            format!("CREATE TABLE {stock} ({key}, units INT, version BIGINT UNSIGNED)"),
            insert(campaign, campaigns),
        ];
        let batches = rows.iter().enumerate().flat_map(|(group, &rows)| {
            let firsts = (1..=rows).step_by(ROWS_PER_INSERT as usize);
            firsts.map(move |first| (group, first..=rows.min(first + ROWS_PER_INSERT - 1)))
        });
        tables.into_iter().chain(batches.flat_map(|(group, ids)| {
            let described = |id| format!("({group},{id},'product {id}',{})", id % CAMPAIGNS);
            let stocked = |id| format!("({group},{id},100,0)");
            [insert(product, ids.clone().map(described)), insert(stock, ids.map(stocked))]
        }))
    }

    pub fn remove(&self) -> String {
        format!("DROP TABLE IF EXISTS {}", self.list())
    }
}

fn insert(table: &str, rows: impl Iterator<Item = String>) -> String {
    format!("INSERT INTO {table} VALUES {}", rows.collect::<Vec<_>>().join(","))
}
