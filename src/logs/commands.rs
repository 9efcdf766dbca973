//! Where each Redis command has its keys, and whether it writes them.
//!
//! A log is read with no server at hand to ask with COMMAND.

/// Positions count from the first argument after the command's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    None,
    /// This many at the start.
    First(usize),
    /// Every `step`th from `skip` on.
    Every {
        skip: usize,
        step: usize,
    },
    /// All but the last, which is a timeout.
    BeforeTimeout,
    /// Their number is at this position, and they follow it.
    CountedAt(usize),
    /// The first half of what follows STREAMS.
    Streams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub keys: Keys,
    pub writes: bool,
}

/// `name` is in capitals. An unknown command has no keys: a guess could take a value for one.
pub fn shape_of(name: &[u8]) -> Shape {
    const ALL: Keys = Keys::Every { skip: 0, step: 1 };
    let (keys, writes) = match str::from_utf8(name).unwrap_or_default() {
        "GET"
        | "GETEX"
        | "GETRANGE"
        | "SUBSTR"
        | "STRLEN"
        | "GETBIT"
        | "BITCOUNT"
        | "BITPOS"
        | "BITFIELD_RO"
        | "TTL"
        | "PTTL"
        | "EXPIRETIME"
        | "PEXPIRETIME"
        | "TYPE"
        | "DUMP"
        | "SORT"
        | "SORT_RO"
        | "HGET"
        | "HMGET"
        | "HGETALL"
        | "HGETEX"
        | "HKEYS"
        | "HVALS"
        | "HLEN"
        | "HEXISTS"
        | "HSTRLEN"
        | "HRANDFIELD"
        | "HSCAN"
        | "HTTL"
        | "HPTTL"
        | "LRANGE"
        | "LINDEX"
        | "LLEN"
        | "LPOS"
        | "SMEMBERS"
        | "SISMEMBER"
        | "SMISMEMBER"
        | "SCARD"
        | "SRANDMEMBER"
        | "SSCAN"
        | "ZRANGE"
        | "ZREVRANGE"
        | "ZRANGEBYSCORE"
        | "ZREVRANGEBYSCORE"
        | "ZRANGEBYLEX"
        | "ZREVRANGEBYLEX"
        | "ZSCORE"
        | "ZMSCORE"
        | "ZRANK"
        | "ZREVRANK"
        | "ZCARD"
        | "ZCOUNT"
        | "ZLEXCOUNT"
        | "ZRANDMEMBER"
        | "ZSCAN"
        | "XRANGE"
        | "XREVRANGE"
        | "XLEN"
        | "XPENDING"
        | "GEOPOS"
        | "GEODIST"
        | "GEOHASH"
        | "GEOSEARCH"
        | "GEORADIUS"
        | "GEORADIUS_RO"
        | "GEORADIUSBYMEMBER"
        | "GEORADIUSBYMEMBER_RO"
        | "JSON.GET"
        | "JSON.TYPE"
        | "JSON.ARRLEN"
        | "JSON.OBJKEYS"
        | "BF.EXISTS"
        | "BF.MEXISTS"
        | "CF.EXISTS"
        | "TS.GET"
        | "TS.RANGE" => (Keys::First(1), false),

        "SET" | "SETEX" | "PSETEX" | "SETNX" | "GETSET" | "GETDEL" | "APPEND" | "SETRANGE"
        | "SETBIT" | "BITFIELD" | "INCR" | "DECR" | "INCRBY" | "DECRBY" | "INCRBYFLOAT"
        | "EXPIRE" | "PEXPIRE" | "EXPIREAT" | "PEXPIREAT" | "PERSIST" | "RESTORE" | "MOVE"
        | "DELEX" | "HSET" | "HMSET" | "HSETNX" | "HSETEX" | "HDEL" | "HGETDEL" | "HINCRBY"
        | "HINCRBYFLOAT" | "HEXPIRE" | "HPEXPIRE" | "HPERSIST" | "LPUSH" | "RPUSH" | "LPUSHX"
        | "RPUSHX" | "LPOP" | "RPOP" | "LSET" | "LREM" | "LTRIM" | "LINSERT" | "SADD" | "SREM"
        | "SPOP" | "ZADD" | "ZINCRBY" | "ZREM" | "ZPOPMIN" | "ZPOPMAX" | "ZREMRANGEBYRANK"
        | "ZREMRANGEBYSCORE" | "ZREMRANGEBYLEX" | "ZUNIONSTORE" | "ZINTERSTORE" | "ZDIFFSTORE"
        | "PFADD" | "XADD" | "XDEL" | "XTRIM" | "XACK" | "XCLAIM" | "XAUTOCLAIM" | "GEOADD"
        | "JSON.SET" | "JSON.DEL" | "JSON.MERGE" | "JSON.NUMINCRBY" | "JSON.ARRAPPEND"
        | "BF.ADD" | "BF.MADD" | "CF.ADD" | "TS.ADD" => (Keys::First(1), true),

        "LCS" => (Keys::First(2), false),
        "RENAME" | "RENAMENX" | "COPY" | "SMOVE" | "LMOVE" | "BLMOVE" | "RPOPLPUSH"
        | "BRPOPLPUSH" | "ZRANGESTORE" | "GEOSEARCHSTORE" => (Keys::First(2), true),

        "MGET" | "EXISTS" | "TOUCH" | "WATCH" | "PFCOUNT" | "SINTER" | "SUNION" | "SDIFF" => {
            (ALL, false)
        }
        "DEL" | "UNLINK" | "PFMERGE" | "SINTERSTORE" | "SUNIONSTORE" | "SDIFFSTORE" => (ALL, true),
        "MSET" | "MSETNX" => (Keys::Every { skip: 0, step: 2 }, true),
        "BITOP" => (Keys::Every { skip: 1, step: 1 }, true),
        "BLPOP" | "BRPOP" | "BZPOPMIN" | "BZPOPMAX" => (Keys::BeforeTimeout, true),

        "SINTERCARD" | "ZINTERCARD" | "ZUNION" | "ZINTER" | "ZDIFF" => (Keys::CountedAt(0), false),
        "LMPOP" | "ZMPOP" => (Keys::CountedAt(0), true),
        "EVAL_RO" | "EVALSHA_RO" | "FCALL_RO" => (Keys::CountedAt(1), false),
        "EVAL" | "EVALSHA" | "FCALL" | "BLMPOP" | "BZMPOP" => (Keys::CountedAt(1), true),

        "XREAD" => (Keys::Streams, false),
        "XREADGROUP" => (Keys::Streams, true),
        _ => (Keys::None, false),
    };
    Shape { keys, writes }
}
