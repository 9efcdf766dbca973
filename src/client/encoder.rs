//! Commands to bytes.

use std::sync::Arc;

use super::{Command, Op, Script, Ttl};
use crate::scenario::Kind;
use crate::workload::keyspace::{Keyspace, Part, RedisKey, Stamp};

/// Tells a node that is importing a slot to take the next command.
pub(super) const ASKING: &[u8] = b"*1\r\n$6\r\nASKING\r\n";

#[derive(Clone, Debug)]
pub struct Encoder {
    pub keyspace: Arc<Keyspace>,
    /// On a user's own server: the maximum TTL of any key, in case hotshard is killed.
    pub longest_life: Option<Ttl>,
}

impl Encoder {
    /// A command to send in the same write as `command`, so that the key it creates has an expiry.
    #[inline(always)]
    pub(super) fn companion(&self, command: Command) -> Option<Command> {
        let life = self.longest_life.filter(|_| command.op.creates_without_expiry())?;
        (!self.relies_on_expiry(command.redis_key))
            .then_some(Op::Expire(life).on(command.redis_key))
    }

    /// Whether writes to `redis_key` rely on its preloaded expiry and send no PEXPIRE. That would
    /// double the load of a hot counter or stock, whose reply shows if it was recreated.
    #[inline]
    pub fn relies_on_expiry(&self, redis_key: RedisKey) -> bool {
        self.keyspace.group(redis_key.key).kind != Kind::Custom
            && redis_key.part != Part::Sales
            && self.keyspace.is_preloaded(redis_key.key)
    }

    fn cap_ttl(&self, ttl: Ttl) -> Ttl {
        self.longest_life.map_or(ttl, |life| life.min(ttl))
    }

    pub(super) fn encode(&self, command: &Command, out: &mut Vec<u8>) {
        let mut wire = Wire { out, keyspace: &self.keyspace, redis_key: command.redis_key };
        let group = || self.keyspace.group(command.redis_key.key);
        let no_command = "a checked custom group has the commands that its traffic needs";
        match command.op {
            Op::Get => wire.raw(b"*2\r\n$3\r\nGET\r\n").key(),
            Op::Set(stamp, ttl) => {
                let ttl = ttl.into_iter().chain(self.longest_life).min();
                wire.set(ttl).value(stamp).expiry(ttl)
            }
            Op::SetNumber(number) => {
                wire.set(self.longest_life).number(number).expiry(self.longest_life)
            }
            Op::Incr => wire.begin(2, "INCR").key(),
            Op::IncrBy(amount) => wire.begin(3, "INCRBY").key().number(amount),
            Op::Decr => wire.begin(2, "DECR").key(),
            Op::Unlink => wire.begin(2, "UNLINK").key(),
            Op::Exists => wire.begin(2, "EXISTS").key(),
            Op::Expire(ttl) => wire.begin(3, "PEXPIRE").key().number(self.cap_ttl(ttl).millis()),
            Op::ExpireStamp => wire
                .script(6, "EVAL", Script::Overwrite.source())
                .number(Stamp::EXPIRY_OFFSET)
                .text(&Stamp::LONG_EXPIRED),
            Op::Lock(token, lease) => wire
                .begin(6, "SET")
                .key()
                .number(token)
                .text(b"NX")
                .expiry(Some(self.cap_ttl(lease))),
            Op::Run(script, argument) => wire.script(5, "EVALSHA", script.hash()).number(argument),
            Op::RunSource(script, argument) => {
                wire.script(5, "EVAL", script.source()).number(argument)
            }
            Op::Announce => {
                wire.redis_key.part = Part::Whole;
                wire.begin(3, "PUBLISH").text(self.keyspace.channel().as_bytes()).key()
            }
            Op::Setup(index) => wire.custom(&group().setup[usize::from(index)]),
            Op::Read => wire.custom(group().read.as_ref().expect(no_command)),
            Op::Write => wire.custom(group().write.as_ref().expect(no_command)),
        };
    }
}

/// One command being written.
struct Wire<'a> {
    out: &'a mut Vec<u8>,
    keyspace: &'a Keyspace,
    redis_key: RedisKey,
}

impl Wire<'_> {
    #[inline(always)]
    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.out.extend_from_slice(bytes);
        self
    }

    #[inline(always)]
    fn header(&mut self, kind: u8, length: usize) -> &mut Self {
        let digit = |number: usize| b'0' + number as u8;
        match length {
            ..10 => self.raw(&[kind, digit(length), b'\r', b'\n']),
            10..100 => self.raw(&[kind, digit(length / 10), digit(length % 10), b'\r', b'\n']),
            _ => self.raw(&[kind]).raw(itoa::Buffer::new().format(length).as_bytes()).raw(b"\r\n"),
        }
    }

    #[inline]
    fn text(&mut self, text: &[u8]) -> &mut Self {
        self.header(b'$', text.len()).raw(text).raw(b"\r\n")
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number).as_bytes())
    }

    #[inline]
    fn begin(&mut self, words: usize, verb: &str) -> &mut Self {
        self.header(b'*', words).text(verb.as_bytes())
    }

    #[inline]
    fn key(&mut self) -> &mut Self {
        self.keyspace.spell(self.redis_key, |fragments| {
            self.header(b'$', fragments.iter().map(|text| text.len()).sum());
            let [head, id, tail, suffix] = fragments;
            self.raw(head).raw(id);
            if tail.len() + suffix.len() > 0 {
                self.raw(tail).raw(suffix);
            }
        });
        self.raw(b"\r\n")
    }

    #[inline]
    fn set(&mut self, ttl: Option<Ttl>) -> &mut Self {
        self.begin(if ttl.is_some() { 5 } else { 3 }, "SET").key()
    }

    #[inline]
    fn value(&mut self, stamp: Stamp) -> &mut Self {
        if self.keyspace.has_text_values() {
            return self.text(&self.keyspace.text_value(self.redis_key.key, stamp.version()));
        }
        let size = self.keyspace.piece_size(self.redis_key.key) as usize;
        let end = self.header(b'$', size).out.len() + size;
        self.raw(&stamp.to_bytes()).out.resize(end, b'x');
        self.raw(b"\r\n")
    }

    #[inline]
    fn expiry(&mut self, ttl: Option<Ttl>) -> &mut Self {
        match ttl {
            Some(ttl) => self.text(b"PX").number(ttl.millis()),
            None => self,
        }
    }

    fn script(&mut self, words: usize, verb: &str, script: &str) -> &mut Self {
        self.begin(words, verb).text(script.as_bytes()).number(1).key()
    }

    /// The second word is `$key`.
    fn custom(&mut self, words: &[String]) -> &mut Self {
        self.begin(words.len(), &words[0]).key();
        words[2..].iter().fold(self, |wire, word| wire.text(word.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::workload::keyspace::tests::planned;

    #[test]
    fn commands_are_the_bytes_that_the_redis_crate_would_send() {
        let (_, keyspace) = planned(
            "{keys: {pattern: 'k:$id', count: 99, size: 120B}, phases: [{duration: 1s, rate: 1}]}",
        );
        let redis_key = keyspace.key(0, 42).at(Part::Whole);
        let (second, minute) = (Duration::from_secs(1).into(), Duration::from_secs(60).into());
        let encoder = Encoder { keyspace: Arc::new(keyspace), longest_life: Some(minute) };
        let value = [&Stamp::new(7, None).to_bytes()[..], &[b'x'; 112]].concat();
        for (op, theirs) in [
            (Op::Get, redis::cmd("GET").arg("run:k:42").clone()),
            (
                Op::Set(Stamp::new(7, None), None),
                redis::cmd("SET").arg(("run:k:42", value, "PX", 60_000)).clone(),
            ),
            (Op::Lock(9, second), redis::cmd("SET").arg(("run:k:42", 9, "NX", "PX", 1000)).clone()),
            (
                Op::Run(Script::Take, 2),
                redis::cmd("EVALSHA").arg((Script::Take.hash(), 1, "run:k:42", 2)).clone(),
            ),
        ] {
            let mut ours = Vec::new();
            encoder.encode(&op.on(redis_key), &mut ours);
            assert_eq!(ours, theirs.get_packed_command(), "{op:?}");
        }
    }
}
