//! The Lua scripts that hotshard runs. Each acts on one key.

use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    /// Takes up to this many units and returns how many it took, or nil if the key is missing.
    Take,
    /// Puts units back on sale and returns the new balance, or nil if the key is missing.
    GiveBack,
    /// Frees a lock if it is still held under this token.
    Unlock,
    /// Overwrites part of a value, if there is one. It takes an offset and the bytes.
    Overwrite,
}

impl Script {
    const ALL: [Self; 4] = [Self::Take, Self::GiveBack, Self::Unlock, Self::Overwrite];

    pub(super) fn source(self) -> &'static str {
        match self {
            Self::Take => {
                "local left = tonumber(redis.call('GET', KEYS[1]))
                if not left then return false end
                local taken = math.min(math.max(left, 0), tonumber(ARGV[1]))
                if taken > 0 then redis.call('DECRBY', KEYS[1], taken) end
                return taken"
            }
            Self::GiveBack => {
                "return redis.call('GET', KEYS[1]) and redis.call('INCRBY', KEYS[1], ARGV[1])"
            }
            Self::Unlock => {
                "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('UNLINK', KEYS[1])"
            }
            Self::Overwrite => {
                "return redis.call('EXISTS', KEYS[1]) == 1 and redis.call('SETRANGE', KEYS[1], ARGV[1], ARGV[2])"
            }
        }
    }

    pub(super) fn hash(self) -> &'static str {
        static SCRIPTS: LazyLock<[redis::Script; 4]> =
            LazyLock::new(|| Script::ALL.map(|script| redis::Script::new(script.source())));
        SCRIPTS[self as usize].get_hash()
    }
}
