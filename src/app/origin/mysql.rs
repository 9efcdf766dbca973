//! A real MySQL or MariaDB as the origin, with tables of hotshard's own.

mod room;
mod tables;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Opts, OptsBuilder, Pool, PoolConstraints, PoolOpts};
use tables::Tables;

use crate::base::{Address, Secret};

/// For a login, and for each statement that makes or drops the tables.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(8);
/// For the database to see that the connections of the trial before have closed.
const CLOSING_TIME: Duration = Duration::from_millis(500);

/// More at once would overflow a small listen queue.
const LOGINS_AT_ONCE: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The driver's own message is left out: it can quote part of a badly escaped password.
    #[error(
        "origin.url: expected mysql://user:password@host:3306/database, with any special \
         characters in the password percent-encoded"
    )]
    Url,
    #[error("origin.url: TLS to the database is not supported; remove require_ssl")]
    Tls,
    #[error(
        "origin.connections: the pool has {wanted} connections, and the database at {address} has \
         room for {spare} beside its other clients. Raise its max_connections and \
         max_user_connections, or lower origin.connections"
    )]
    TooManyConnections { address: Address, wanted: u32, spare: u64 },
    #[error("the database at {0} did not answer within {STATEMENT_TIMEOUT:?}")]
    Silent(Address),
    #[error("the database at {address} failed: {source}")]
    Failed { address: Address, source: mysql_async::Error },
    #[error("cannot drop hotshard's tables ({tables}); drop them by hand: {source}")]
    Leftovers { tables: String, source: Box<Error> },
}

impl Error {
    /// Whether the scenario is at fault, and not the database.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Url | Self::Tls | Self::TooManyConnections { .. })
    }
}

/// Refuses a pool that would leave the database's other clients too few connections.
pub async fn check_connections(url: &Secret, wanted: u32) -> Result<(), Error> {
    let options = options(url)?;
    let check = async {
        let mut connection = Conn::new(options.clone()).await?;
        let mut spare = room::spare_connections(&mut connection).await?;
        if spare < wanted.into() {
            tokio::time::sleep(CLOSING_TIME).await;
            spare = room::spare_connections(&mut connection).await?;
        }
        connection.disconnect().await.map(|()| spare)
    };
    match with_timeout(&options, check).await? {
        spare if spare < wanted.into() => {
            Err(Error::TooManyConnections { address: address_in(&options), wanted, spare })
        }
        _ => Ok(()),
    }
}

/// Where the database of `url` listens.
pub fn address(url: &Secret) -> Result<Address, Error> {
    options(url).map(|options| address_in(&options))
}

/// A shop's product, stock and campaign tables, and a full pool of connections to them.
pub struct Database {
    pool: Pool,
    options: Opts,
    tables: Tables,
    /// Whether the tables are there, and nobody has tried to drop them.
    to_drop: AtomicBool,
}

impl Database {
    /// Makes the tables, in which each group has the ids from 1 to its number of `rows`. All
    /// connections are opened now, so that no query of the trial pays for a login.
    pub async fn create(url: &Secret, connections: u32, rows: &[u64]) -> Result<Self, Error> {
        check_connections(url, connections).await?;
        let size = connections.max(1) as usize;
        let pool = PoolOpts::new()
            .with_constraints(PoolConstraints::new(size, size).unwrap_or_default())
            // A reset would be a second round trip for every query.
            .with_reset_connection(false);
        let options: Opts = OptsBuilder::from_opts(options(url)?).pool_opts(pool).into();
        let pool = Pool::new(options.clone());
        let tables = Tables::unique();
        let database = Self { pool, options, tables, to_drop: false.into() };

        let logins = stream::iter(0..size).map(|_| database.connection());
        let mut open: Vec<_> = logins.buffer_unordered(LOGINS_AT_ONCE).try_collect().await?;
        database.to_drop.store(true, Relaxed);
        for statement in database.tables.create(rows) {
            with_timeout(&database.options, open[0].query_drop(statement)).await?;
        }
        Ok(database)
    }

    /// The version of a product, by one join; `None` if there is no such product.
    pub async fn read(&self, group: u8, id: u64) -> Result<Option<u64>, Error> {
        let Tables { product, stock, campaign, .. } = &self.tables;
        let join = format!(
            "SELECT s.version, s.units, p.name, c.name, c.discount FROM {product} p \
             JOIN {stock} s ON s.grp = p.grp AND s.id = p.id \
             JOIN {campaign} c ON c.id = p.campaign \
             WHERE p.grp = {group} AND p.id = {id}"
        );
        let row = self.connection().await?.query_first(join).await;
        let row: Option<mysql_async::Row> = row.map_err(|error| failure(&self.options, error))?;
        Ok(row.and_then(|row| row.get_opt(0)?.ok()))
    }

    /// Raises a product's version, by one UPDATE. A write that was overtaken changes nothing.
    pub async fn write(&self, group: u8, id: u64, version: u64) -> Result<(), Error> {
        let update = format!(
            "UPDATE {} SET version = GREATEST(version, {version}) WHERE grp = {group} AND id = {id}",
            self.tables.stock
        );
        self.connection()
            .await?
            .query_drop(update)
            .await
            .map_err(|error| failure(&self.options, error))
    }

    /// Drops the tables and closes the connections.
    pub async fn drop_tables(&self) -> Result<(), Error> {
        let dropped = self.remove().await;
        // A query that never ends would hold its connection, and this, for good.
        let _ = tokio::time::timeout(CLOSING_TIME, self.pool.clone().disconnect()).await;
        dropped
    }

    /// It has a connection of its own, since the pool's may all be in use.
    async fn remove(&self) -> Result<(), Error> {
        self.to_drop.store(false, Relaxed);
        let remove = async {
            let mut connection = Conn::new(self.options.clone()).await?;
            connection.query_drop(self.tables.remove()).await?;
            connection.disconnect().await
        };
        let removed = with_timeout(&self.options, remove).await;
        removed.map_err(|source| Error::Leftovers {
            tables: self.tables.list(),
            source: source.into(),
        })
    }

    async fn connection(&self) -> Result<Conn, Error> {
        with_timeout(&self.options, self.pool.get_conn()).await
    }
}

/// The last resort, for an error or a Ctrl-C on the way to [`Database::drop_tables`]. It needs a
/// thread of its own, because the pool's runtime is the one being held up.
impl Drop for Database {
    fn drop(&mut self) {
        if self.to_drop.load(Relaxed) {
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    let runtime =
                        tokio::runtime::Builder::new_current_thread().enable_all().build();
                    runtime.map(|runtime| runtime.block_on(self.remove()))
                });
            });
        }
    }
}

async fn with_timeout<T>(
    options: &Opts,
    work: impl Future<Output = mysql_async::Result<T>>,
) -> Result<T, Error> {
    let outcome = tokio::time::timeout(STATEMENT_TIMEOUT, work).await;
    let outcome = outcome.map_err(|_| Error::Silent(address_in(options)))?;
    outcome.map_err(|error| failure(options, error))
}

fn failure(options: &Opts, source: mysql_async::Error) -> Error {
    Error::Failed { address: address_in(options), source }
}

fn options(url: &Secret) -> Result<Opts, Error> {
    let options = Opts::from_url(url.reveal()).map_err(|_| Error::Url)?;
    if options.db_name().is_none_or(str::is_empty) {
        return Err(Error::Url);
    }
    if options.ssl_opts().is_some() {
        return Err(Error::Tls);
    }
    // The driver would otherwise leave the address that it was given for a local socket.
    let options = OptsBuilder::from_opts(options).prefer_socket(false);
    // With autocommit off, one connection would not see what another wrote.
    Ok(options.init(vec!["SET autocommit = 1"]).into())
}

fn address_in(options: &Opts) -> Address {
    match options.socket() {
        Some(path) => Address::Unix(path.into()),
        None => Address::Tcp {
            host: options.ip_or_hostname().trim_matches(['[', ']']).to_owned(),
            port: options.tcp_port(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address_of(url: &str) -> Result<String, String> {
        let address = address(&Secret::new(url));
        address.map(|address| address.to_string()).map_err(|error| format!("{error} {error:?}"))
    }

    #[test]
    fn a_url_gives_its_address() {
        assert_eq!(address_of("mysql://app:pw@db.example/shop").unwrap(), "db.example:3306");
        assert_eq!(address_of("mysql://app@[::1]:3307/shop").unwrap(), "[::1]:3307");
        assert_eq!(address_of("mysql://localhost/shop?socket=/run/db").unwrap(), "/run/db");
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "mysql://app:hunter2@db.example",
            "mysql://app:12?hunter2=3@db.example/shop",
            "postgres://app:hunter2@db.example/shop",
            "mysql://app:hunter2@db.example/shop?require_ssl=true",
        ] {
            let error = address_of(url).unwrap_err();
            assert!(error.starts_with("origin.url: ") && !error.contains("hunter2"), "{error}");
        }
    }
}
