//! One row of Twitter's cache traces: seconds, key, key size, value size, client, operation, TTL.

use std::ops::Range;
use std::time::Duration;

use super::monitor::number;

#[derive(Default)]
pub struct Row {
    pub time: Duration,
    /// Where the key is in the line.
    pub key: Range<usize>,
    pub writes: bool,
    /// None for a miss or a delete.
    pub size: Option<u64>,
}

pub fn parse(line: &[u8]) -> Option<Row> {
    let whole = |field: &[u8]| number(field).filter(|(_, rest)| rest.is_empty()).map(|(n, _)| n);
    let (seconds, rest) = number(line)?;
    // From the right, because a key may hold commas.
    let mut fields = rest.strip_prefix(b",")?.rsplitn(6, |&byte| byte == b',');
    let _ttl = whole(fields.next()?)?;
    let writes = match fields.next()? {
        b"get" | b"gets" => false,
        b"set" | b"add" | b"replace" | b"cas" | b"append" | b"prepend" | b"delete" | b"incr"
        | b"decr" => true,
        _ => return None,
    };
    let _client = fields.next()?;
    let size = Some(whole(fields.next()?)?).filter(|&size| size > 0);
    let _key_size = whole(fields.next()?)?;
    let start = line.len() - rest.len() + 1;
    // Rows that only a CR divides would otherwise pass for one row with a long key.
    let name = fields.next().filter(|name| !name.contains(&b'\r'))?;
    let key = start..start + name.len();
    Some(Row { time: Duration::from_secs(seconds), key, writes, size })
}
