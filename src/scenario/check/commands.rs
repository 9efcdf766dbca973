//! The commands that a `custom` group may send.
//!
//! Each takes one key, in second place. None reaches another key, blocks, stores its result
//! elsewhere, or changes an expiry, which on the user's own server is the safety net.

use super::rules::{Checked, require};
use crate::base::text::{quote, suggest};
use crate::base::units::Share;
use crate::scenario::Group;

const READING: &str = "BITCOUNT BITFIELD_RO BITPOS EXISTS GEODIST GEOHASH GEOPOS GEOSEARCH GET \
    GETBIT GETRANGE HEXISTS HGET HGETALL HKEYS HLEN HMGET HRANDFIELD HSCAN HSTRLEN HVALS LINDEX \
    LLEN LPOS LRANGE PFCOUNT PTTL SCARD SISMEMBER SMEMBERS SMISMEMBER SRANDMEMBER SSCAN STRLEN TTL \
    TYPE XLEN XRANGE XREVRANGE ZCARD ZCOUNT ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE ZRANGEBYLEX \
    ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE";

const WRITING: &str = "APPEND BITFIELD DECR DECRBY GEOADD HDEL HINCRBY HINCRBYFLOAT HMSET HSET \
    HSETNX INCR INCRBY INCRBYFLOAT LINSERT LPOP LPUSH LPUSHX LREM LSET LTRIM PFADD RPOP RPUSH \
    RPUSHX SADD SETBIT SETNX SETRANGE SPOP SREM XADD XDEL XTRIM ZADD ZINCRBY ZPOPMAX ZPOPMIN ZREM \
    ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE";

/// These would take any further argument as one more key.
const KEYS_ONLY: [&str; 2] = ["EXISTS", "PFCOUNT"];

pub fn check(group: &Group, at: &str, read_only: bool) -> Checked {
    require!(group.read.is_some(), "{at}.kind", "`custom` needs `read`, as in `[HGETALL, $key]`");
    require!(
        group.write.is_some() || group.writes == Share::NONE || read_only,
        "{at}.writes",
        "a `custom` group needs a `write` command to write with"
    );
    for (index, words) in group.setup.iter().enumerate() {
        command(words, &format!("{at}.setup.{index}"), true)?;
    }
    group.read.iter().try_for_each(|words| command(words, &format!("{at}.read"), false))?;
    group.write.iter().try_for_each(|words| command(words, &format!("{at}.write"), true))
}

fn command(words: &[String], at: &str, may_write: bool) -> Checked {
    require!(
        words.get(1).is_some_and(|key| key == "$key"),
        "{at}",
        "write the command, then `$key`, then its arguments, as in `[HGET, $key, price]`"
    );
    let name = words[0].to_ascii_uppercase();
    let arguments = &words[2..];
    let is_in = |list: &str| list.split(' ').any(|allowed| allowed == name);
    require!(may_write || !is_in(WRITING), "{at}", "{name} writes; put it under `write`");
    require!(name != "SET", "{at}", "SET clears a key's expiry; use `kind: string`, or SETRANGE");
    if !is_in(READING) && !is_in(WRITING) {
        let allowed = format!("{READING} {}", if may_write { WRITING } else { "" }).to_lowercase();
        let nearest = suggest(&name, &allowed.split_whitespace().collect::<Vec<_>>());
        require!(false, "{at}", "{} is not a data command on one key; {nearest}", quote(&name));
    }
    require!(
        arguments.is_empty() || !KEYS_ONLY.contains(&name.as_str()),
        "{at}",
        "{name} would take the other arguments as keys; give it `$key` alone"
    );
    require!(
        !arguments.iter().any(|argument| argument == "$key"),
        "{at}",
        "`$key` stands for the key only in second place"
    );
    Ok(())
}
