//! How many connections a database can spare.

use mysql_async::Conn;
use mysql_async::prelude::Queryable;

/// Of the free connections, this share and at least this many are left to other clients.
const RESERVE: f64 = 0.1;
const LEAST_RESERVE: u64 = 5;

/// The connections that may be opened in place of this one, under both the server's limit and the
/// account's.
pub(super) async fn spare_connections(connection: &mut Conn) -> mysql_async::Result<u64> {
    // Any account sees its own connections in the process list.
    let limits = "SELECT @@max_connections, @@max_user_connections, COUNT(*) \
                  FROM information_schema.PROCESSLIST WHERE USER = SUBSTRING_INDEX(USER(), '@', 1)";
    let (most, most_own, own): (u64, i64, u64) =
        connection.query_first(limits).await?.unwrap_or_default();
    let open = connection.query_first("SHOW GLOBAL STATUS LIKE 'Threads_connected'").await?;
    let (_, open): (String, u64) = open.unwrap_or_default();
    let account = u64::try_from(most_own).ok().filter(|&most| most > 0);
    let free =
        account.map_or(u64::MAX, |most| most.saturating_sub(own)).min(most.saturating_sub(open))
            + 1;
    Ok(free.saturating_sub(LEAST_RESERVE.max((RESERVE * free as f64) as u64)))
}
