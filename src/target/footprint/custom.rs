//! What the commands of a `custom` group store and return, estimated on the high side.

use crate::scenario::Group;

/// Redis's own bytes for a collection, and for each word that it holds.
const PER_COLLECTION: f64 = 256.0;
const PER_WORD: f64 = 56.0;
/// A stream starts with a whole node, and a sorted set with a long member is a skip list.
const PER_STREAM: f64 = 5120.0;
const PER_SKIP_LIST: f64 = 1024.0;
const LONGEST_PACKED: usize = 64;
/// The most that the allocator rounds a size up by. A string that grows takes twice what it needs.
const ROUNDING: f64 = 1.25;
const GROWING_STRING: f64 = 2.0;

/// A key after its `setup` and one `write`.
pub fn first_size(group: &Group) -> f64 {
    let commands = || group.setup.iter().chain(&group.write);
    let own_bytes = |words: &Vec<String>| match verb(words).as_str() {
        "XADD" => PER_STREAM,
        "GEOADD" | "ZADD" | "ZINCRBY" if words.iter().any(|it| it.len() > LONGEST_PACKED) => {
            PER_SKIP_LIST
        }
        _ => PER_COLLECTION,
    };
    commands().map(|words| stored_by(words)).sum::<f64>()
        + commands().map(own_bytes).fold(0.0, f64::max)
}

/// What each further write adds. Only these commands add to a key when they are repeated.
pub fn growth(group: &Group) -> f64 {
    const APPENDING: [&str; 7] =
        ["APPEND", "LINSERT", "LPUSH", "LPUSHX", "RPUSH", "RPUSHX", "XADD"];
    let appends = group.write.iter().filter(|words| APPENDING.contains(&verb(words).as_str()));
    appends.map(|words| stored_by(words)).sum()
}

/// The reply to a read, once its key has grown by `grown`.
pub fn reply_size(group: &Group, grown: f64) -> f64 {
    let Some(read) = &group.read else { return 0.0 };
    let number = |index: usize| read.get(index).and_then(|word| word.parse::<f64>().ok());
    let words = group.setup.iter().chain(&group.write).flat_map(|words| &words[2..]);
    let element = words.map(|word| word.len()).max().unwrap_or(0) as f64 + PER_WORD;
    let whole = first_size(group) + grown;
    let first_and = |writes: f64| whole.min(first_size(group) + writes * growth(group));
    match verb(read).as_str() {
        "GET" | "LPOS" => whole,
        "GETRANGE" | "LRANGE" => match number(2).zip(number(3)) {
            Some((from, to)) if (from < 0.0) == (to < 0.0) => first_and((to - from).abs() + 1.0),
            _ => whole,
        },
        "XRANGE" | "XREVRANGE" => number(5).map_or(whole, first_and),
        // With a negative count, they repeat elements until there are that many.
        "HRANDFIELD" | "SRANDMEMBER" | "ZRANDMEMBER" => {
            whole.max(-number(2).unwrap_or(0.0) * 2.0 * element)
        }
        "HMGET" => (read.len() - 2) as f64 * element,
        _ => first_size(group),
    }
}

/// A command's words, and the padding up to the offset of one that takes an offset.
pub fn stored_by(words: &[String]) -> f64 {
    let offsets = words[2..].iter().filter_map(|word| word.trim_start_matches('#').parse().ok());
    let offsets = offsets.filter(|offset: &f64| *offset > 0.0);
    let (padding, rounding) = match verb(words).as_str() {
        "APPEND" => (0.0, GROWING_STRING),
        "SETRANGE" => (offsets.take(1).sum(), GROWING_STRING),
        "SETBIT" => (offsets.take(1).sum::<f64>() / 8.0, GROWING_STRING),
        "BITFIELD" => (offsets.fold(0.0, f64::max) * 8.0, GROWING_STRING),
        _ => (0.0, ROUNDING),
    };
    let text: usize = words[2..].iter().map(String::len).sum();
    rounding * (padding + text as f64) + PER_WORD * (words.len() - 2) as f64
}

fn verb(words: &[String]) -> String {
    words[0].to_uppercase()
}
