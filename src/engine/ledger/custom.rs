//! Whether an empty reply to a `custom` read is wrong.
//!
//! It may be right: `setup` may not make what the read asks for, and a write may take it away. So
//! it is wrong only where earlier reads have shown that there should be a value.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::app::Source;
use crate::base::runtime::CachedInstant;
use crate::scenario::Group;

/// Writes that remove nothing from a key.
const ADDING: &str = "APPEND BITFIELD DECR DECRBY GEOADD HINCRBY HINCRBYFLOAT HMSET HSET HSETNX \
    INCR INCRBY INCRBYFLOAT LINSERT LPUSH LPUSHX PFADD RPUSH RPUSHX SADD SETBIT SETNX SETRANGE \
    ZADD ZINCRBY";
/// Words of the reads that look in a range, which such a write can move a member out of.
const SEARCHING: [&str; 4] = ["BYLEX", "BYSCORE", "GEOSEARCH", "LPOS"];

#[derive(Debug)]
pub struct CustomGroup {
    /// Whether a read that has a value keeps one through any write.
    writes_only_add: bool,
    /// Whether a key that was as `setup` left it has returned a value. Then all such keys do.
    setup_gives_value: AtomicBool,
}

/// A key that some write has begun on.
#[derive(Debug, Default)]
pub struct WrittenKey {
    first_found: Option<CachedInstant>,
}

/// A read that has ended.
#[derive(Clone, Copy, Debug)]
pub struct CustomRead {
    pub source: Source,
    pub began: CachedInstant,
    pub ended: CachedInstant,
    pub preloaded: bool,
    /// A value in one copy says nothing of the others, which a write may not have reached.
    pub has_copies: bool,
}

impl CustomGroup {
    pub fn new(group: &Group) -> Self {
        let adds =
            |verb: &String| ADDING.split(' ').any(|adding| adding.eq_ignore_ascii_case(verb));
        let searches =
            |word: &String| SEARCHING.iter().any(|it| word.to_ascii_uppercase().ends_with(it));
        Self {
            writes_only_add: group.write.iter().all(|words| adds(&words[0]))
                && !group.read.iter().flatten().any(searches),
            setup_gives_value: AtomicBool::new(false),
        }
    }

    /// Learns from a read. True if it should have found a value, and did not.
    pub fn is_lost(&self, read: CustomRead, written: Option<&mut WrittenKey>) -> bool {
        let had_value = read.preloaded && self.setup_gives_value.load(Ordering::Relaxed);
        match (read.source, written) {
            (Source::Miss, None) => return had_value,
            (Source::Miss, Some(key)) => {
                let was_found = key.first_found.is_some_and(|at| at < read.began);
                return self.writes_only_add && (had_value || was_found);
            }
            (Source::Redis, None) if read.preloaded && !had_value => {
                self.setup_gives_value.store(true, Ordering::Relaxed)
            }
            (Source::Redis, Some(key)) if !read.has_copies => {
                key.first_found.get_or_insert(read.ended);
            }
            // A prewarmed cache has an answer whatever Redis would say.
            _ => {}
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn group(read: &str, write: &str) -> CustomGroup {
        let words = |text: &str| Some(text.split(' ').map(String::from).collect());
        CustomGroup::new(&Group { read: words(read), write: words(write), ..Group::default() })
    }

    fn read(source: Source, ms: u64, preloaded: bool) -> CustomRead {
        let at = CachedInstant::ZERO + Duration::from_millis(ms);
        CustomRead { source, began: at, ended: at, preloaded, has_copies: false }
    }

    #[test]
    fn a_loaded_key_is_lost_only_once_redis_has_shown_that_setup_gives_a_value() {
        let group = group("HGET $key price", "HSET $key price 1");
        let is_lost = |preloaded| group.is_lost(read(Source::Miss, 9, preloaded), None);
        group.is_lost(read(Source::L1, 1, true), None);
        group.is_lost(read(Source::Redis, 1, true), Some(&mut WrittenKey::default()));
        assert!(!is_lost(true));
        group.is_lost(read(Source::Redis, 1, true), None);
        assert_eq!([true, false].map(is_lost), [true, false]);
    }

    #[test]
    fn a_written_key_is_lost_only_if_no_write_can_have_emptied_the_reply() {
        for (reads, writes, lost) in [
            ("HGETALL $key", "hincrby $key views 1", true),
            ("ZREVRANGE $key 0 9", "ZINCRBY $key 1 ann", true),
            ("ZRANGE $key 0 9 byscore", "ZINCRBY $key 1 ann", false),
            ("LINDEX $key 0", "LPOP $key", false),
        ] {
            let (group, mut key) = (group(reads, writes), WrittenKey::default());
            let mut is_lost = |source, ms| group.is_lost(read(source, ms, false), Some(&mut key));
            let answers = [(Source::Redis, 5), (Source::Miss, 4), (Source::Miss, 6)];
            assert_eq!(answers.map(|(source, ms)| is_lost(source, ms)), [false, false, lost]);
        }
    }
}
