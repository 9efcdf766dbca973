//! HOTKEYS, as Redis 8.6 has it. A node has room for one collection, so only our own is ever
//! stopped or replaced.

use std::collections::HashMap;
use std::time::Duration;

use redis::{Cmd, FromRedisValue, Value, cmd, pipe};

use super::{Error, Probe};
use crate::base::runtime::{CachedInstant, clock};
use crate::client;

/// Redis ranks no more.
pub const MOST_KEYS: usize = 64;
/// If hotshard is killed, its collection stops by itself this many seconds after it was due to.
const SPARE_SECONDS: u64 = 5;

#[derive(Debug)]
pub struct Collection {
    pub lasted: Duration,
    /// Microseconds spent on commands.
    pub time: Ranking,
    /// Both ways.
    pub bytes: Ranking,
    began: u64,
}

#[derive(Debug)]
pub struct Ranking {
    /// Of all commands.
    pub total: u64,
    pub by_key: Vec<(Vec<u8>, u64)>,
}

impl Collection {
    fn parse(reply: &Value) -> Option<Self> {
        let fields: HashMap<String, Value> = read(reply.as_sequence()?.first()?)?;
        let number = |name: &str| read::<u64>(fields.get(name)?);
        let ranking = |total, by_key| {
            Some(Ranking { total: number(total)?, by_key: read(fields.get(by_key)?)? })
        };
        Some(Self {
            lasted: Duration::from_millis(number("collection-duration-ms")?.max(1)),
            time: ranking("all-commands-all-slots-us", "by-cpu-time-us")?,
            bytes: ranking("net-bytes-all-commands-all-slots", "by-net-bytes")?,
            began: number("collection-start-time-unix-ms")?,
        })
    }
}

impl Probe {
    /// Whether a collection could start now.
    pub async fn check_hotkeys(&self) -> Result<(), Error> {
        self.own_collection().await.map(drop)
    }

    /// Collects for `length` or until `stop`, and leaves nothing behind if it is run to its end.
    pub async fn hotkeys(
        &self,
        length: Duration,
        stop: impl Future<Output = ()>,
    ) -> Result<Collection, Error> {
        if self.own_collection().await?.is_some() {
            self.clear_collection().await?;
        }
        let mut start = hotkeys("START");
        start.arg(("METRICS", 2, "CPU", "NET", "COUNT", MOST_KEYS));
        start.arg(("DURATION", length.as_secs() + SPARE_SECONDS));
        match &self.ask_all(pipe().add_command(start).add_command(hotkeys("GET"))).await?[..] {
            [Value::ServerError(error), _] => return Err(self.refused(&cmd("HOTKEYS"), error)),
            [.., started] => self.collection.set(Collection::parse(started).map(|ours| ours.began)),
            [] => {}
        }
        clock::before(CachedInstant::now() + length, stop).await;
        let ours = self.own_collection().await?;
        let ours = ours.ok_or_else(|| self.refused(&cmd("HOTKEYS"), "somebody reset it"))?;
        self.clear_collection().await?;
        Ok(ours)
    }

    /// `None` if the node has none at all, and an error if it has another's.
    async fn own_collection(&self) -> Result<Option<Collection>, Error> {
        let address = self.node.address.clone();
        match self.ask(&hotkeys("GET")).await {
            Ok(Value::Nil) => Ok(None),
            Ok(reply) => Collection::parse(&reply)
                .filter(|found| Some(found.began) == self.collection.get())
                .map(Some)
                .ok_or(Error::Busy { address }),
            Err(Error::Redis(client::Error::Refused { reason, .. }))
                if reason.contains("unknown") =>
            {
                Err(Error::NoHotkeys { address })
            }
            Err(error) => Err(error),
        }
    }

    async fn clear_collection(&self) -> Result<(), Error> {
        self.ask_all(pipe().add_command(hotkeys("STOP")).add_command(hotkeys("RESET")))
            .await
            .map(drop)
    }
}

fn hotkeys(subcommand: &str) -> Cmd {
    cmd("HOTKEYS").arg(subcommand).clone()
}

fn read<T: FromRedisValue>(value: &Value) -> Option<T> {
    T::from_redis_value_ref(value).ok()
}
