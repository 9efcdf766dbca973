//! Finds where each RESP2 reply ends, as its bytes arrive, without keeping them.

use super::reply::{Bulk, Reply, error_code};

/// The most bytes in one reply: twice Redis's largest value.
const MAX_REPLY: u64 = 1 << 30;
const MAX_LINE: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScanError {
    #[error("the reply is not in Redis's protocol")]
    Malformed,
    #[error("the reply is past the limit of 1 GiB, or of 64 KiB for a line")]
    TooLarge,
}

#[derive(Debug, Default)]
pub struct Scanner {
    /// The reply that the last input left incomplete.
    progress: Progress,
    /// The start of an incomplete protocol line.
    partial: Vec<u8>,
    error: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    reply: Option<Reply>,
    /// Its items, at any depth, that have been announced and have not begun.
    items: u64,
    /// What is still to come of a bulk string, with its line end.
    body: usize,
    /// Its bytes so far, counting bulk strings as announced.
    size: u64,
}

impl Scanner {
    /// Takes bytes off `input` until a reply ends, and returns it with its size. `None` means that
    /// all of `input` was taken and more is needed.
    #[inline(always)]
    pub fn scan(&mut self, input: &mut &[u8]) -> Result<Option<(Reply, u64)>, ScanError> {
        let mut progress = std::mem::take(&mut self.progress);
        while (progress.body > 0 || self.take_line(input, &mut progress)?)
            && (progress.body == 0 || progress.take_body(input))
        {
            if progress.items == 0 {
                return Ok(progress.reply.map(|reply| (reply, progress.size)));
            }
        }
        self.progress = progress;
        Ok(None)
    }

    /// The whole text of the last error.
    pub fn error(&self) -> &[u8] {
        &self.error
    }

    #[inline(always)]
    fn take_line(&mut self, input: &mut &[u8], progress: &mut Progress) -> Result<bool, ScanError> {
        // Lines are a few bytes long, too short for a vectorised search to pay.
        let end = input.iter().position(|&byte| byte == b'\n');
        let (mut line, rest) = input.split_at(end.map_or(input.len(), |end| end + 1));
        *input = rest;
        if self.partial.len() + line.len() > MAX_LINE {
            return Err(ScanError::TooLarge);
        }
        if end.is_none() || !self.partial.is_empty() {
            self.partial.extend_from_slice(line);
            line = &self.partial;
        }
        if end.is_some() {
            progress.begin_item(line, &mut self.error)?;
            self.partial.clear();
        }
        Ok(end.is_some())
    }
}

impl Progress {
    #[inline(always)]
    fn begin_item(&mut self, line: &[u8], error: &mut Vec<u8>) -> Result<(), ScanError> {
        let [kind, text @ .., b'\r', b'\n'] = line else { return Err(ScanError::Malformed) };
        self.items = self.items.saturating_sub(1);
        let item = match kind {
            b'$' | b'*' if text == b"-1" => Reply::Nil,
            b'$' => {
                let len = digits(text)? as usize;
                self.body = len + 2;
                Reply::Bulk(Bulk::new(len, [0; Bulk::HEAD]))
            }
            b'*' => {
                let len = digits(text)?;
                self.items += u64::from(len);
                Reply::Array { len: len as usize, bytes: 0 }
            }
            b'+' => Reply::Status,
            b':' => {
                let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
                Reply::Integer(number.ok_or(ScanError::Malformed)?)
            }
            b'-' => {
                text.clone_into(error);
                Reply::Error(error_code(text))
            }
            _ => return Err(ScanError::Malformed),
        };
        self.reply = Some(match self.reply {
            Some(Reply::Array { len, bytes }) => Reply::Array { len, bytes: bytes + item.bytes() },
            _ => item,
        });
        self.size += (line.len() + self.body) as u64;
        if self.size + self.items > MAX_REPLY { Err(ScanError::TooLarge) } else { Ok(()) }
    }

    #[inline(always)]
    fn take_body(&mut self, input: &mut &[u8]) -> bool {
        let (body, rest) = input.split_at(self.body.min(input.len()));
        if let Some(Reply::Bulk(bulk)) = self.reply {
            let len = bulk.len;
            let seen = bulk.len + 2 - self.body;
            let head = match body.first_chunk() {
                Some(&chunk) if seen == 0 && len >= Bulk::HEAD => chunk,
                _ => {
                    let mut head = bulk.head();
                    head.iter_mut()
                        .take(len)
                        .skip(seen)
                        .zip(body)
                        .for_each(|(kept, byte)| *kept = *byte);
                    head
                }
            };
            self.reply = Some(Reply::Bulk(Bulk::new(len, head)));
        }
        *input = rest;
        self.body -= body.len();
        self.body == 0
    }
}

#[inline]
fn digits(text: &[u8]) -> Result<u32, ScanError> {
    if text.is_empty() {
        return Err(ScanError::Malformed);
    }
    text.iter().try_fold(0_u32, |number, &byte| match byte {
        b'0'..=b'9' if u64::from(number) <= MAX_REPLY / 10 => {
            Ok(number * 10 + u32::from(byte - b'0'))
        }
        b'0'..=b'9' => Err(ScanError::TooLarge),
        _ => Err(ScanError::Malformed),
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use redis::Value;

    use super::*;

    fn replies() -> impl Strategy<Value = Vec<u8>> {
        let leaf = prop_oneof![
            Just(b"$-1\r\n".to_vec()),
            Just(b"*-1\r\n".to_vec()),
            "\\+[ -~]{0,12}\r\n".prop_map(String::into_bytes),
            "-(OOM|NOAUTH|LOADING|ERR) [ -~]{1,12}\r\n".prop_map(String::into_bytes),
            any::<i64>().prop_map(|number| format!(":{number}\r\n").into_bytes()),
            vec(prop_oneof![any::<u8>(), Just(b'\r'), Just(b'\n')], 0..40).prop_map(|body| [
                format!("${}\r\n", body.len()).as_bytes(),
                &body,
                b"\r\n"
            ]
            .concat()),
        ];
        leaf.prop_recursive(3, 12, 4, |item| {
            vec(item, 0..4).prop_map(|items| {
                [format!("*{}\r\n", items.len()).into_bytes(), items.concat()].concat()
            })
        })
    }

    fn bytes_in(value: &Value) -> usize {
        match value {
            Value::Array(items) => items.iter().map(bytes_in).sum(),
            Value::BulkString(body) => body.len(),
            Value::Int(_) => 8,
            _ => 0,
        }
    }

    fn agrees(ours: Reply, theirs: &Value) -> bool {
        match (ours, theirs) {
            (Reply::Nil, Value::Nil) | (Reply::Status, Value::Okay | Value::SimpleString(_)) => {
                true
            }
            (Reply::Integer(ours), Value::Int(theirs)) => ours == *theirs,
            (Reply::Array { len, bytes }, Value::Array(items)) => {
                len == items.len() && bytes == bytes_in(theirs)
            }
            (Reply::Error(code), Value::ServerError(error)) => code == error.code(),
            (Reply::Bulk(bulk), Value::BulkString(body)) => {
                bulk.len == body.len() && bulk.head().iter().zip(body).all(|(a, b)| a == b)
            }
            _ => false,
        }
    }

    fn scan_all<'a>(
        chunks: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<(Reply, u64)>, ScanError> {
        let mut scanner = Scanner::default();
        let mut found = Vec::new();
        for mut chunk in chunks {
            while let Some(reply) = scanner.scan(&mut chunk)? {
                found.push(reply);
            }
        }
        Ok(found)
    }

    proptest! {
        #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn agrees_with_the_redis_crate_wherever_the_bytes_are_split(replies in vec(replies(), 1..4)) {
            let wire = replies.concat();
            let whole = scan_all([&wire[..]]).unwrap();
            prop_assert_eq!(whole.len(), replies.len());
            for (&(ours, size), reply) in whole.iter().zip(&replies) {
                prop_assert_eq!(size, reply.len() as u64);
                prop_assert!(agrees(ours, &redis::parse_redis_value(reply).unwrap()));
            }
            for split in 0..wire.len() {
                prop_assert_eq!(&scan_all([&wire[..split], &wire[split..]]).unwrap(), &whole);
            }
            prop_assert_eq!(scan_all(wire.chunks(1)).unwrap(), whole);
        }
    }

    #[test]
    fn refuses_other_protocols_and_replies_past_the_limit() {
        for (wire, error) in [
            (&b"HTTP/1.1 400 Bad Request\r\n"[..], ScanError::Malformed),
            (b"$-2\r\n", ScanError::Malformed),
            (b"$99999999999\r\n", ScanError::TooLarge),
            (b"*1000000000\r\n*1000000000\r\n", ScanError::TooLarge),
            (&[b'+'; MAX_LINE + 1], ScanError::TooLarge),
        ] {
            assert_eq!(scan_all([wire]), Err(error));
        }
    }
}
