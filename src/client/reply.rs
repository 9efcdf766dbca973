//! What is kept of a reply: enough to act on, and small enough to copy.

use std::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Nil,
    /// Such as `OK`.
    Status,
    Integer(i64),
    Bulk(Bulk),
    /// The number of items, and the bytes of the values in them at any depth.
    Array {
        len: usize,
        bytes: usize,
    },
    /// The error's code, such as `OOM`.
    Error(&'static str),
}

impl Reply {
    /// The bytes of the values in it, without the protocol's framing.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Bulk(Bulk { len: bytes, .. }) | Self::Array { bytes, .. } => bytes,
            Self::Integer(_) => size_of::<i64>(),
            Self::Nil | Self::Status | Self::Error(_) => 0,
        }
    }
}

/// The length of a value, and its first bytes: a stamp or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bulk {
    pub len: usize,
    /// Zero beyond `len`. Whole words are copied much faster than bytes that were just written.
    head: [u64; 2],
}

impl Bulk {
    pub(super) const HEAD: usize = 16;

    #[inline]
    pub(super) fn new(len: usize, head: [u8; Self::HEAD]) -> Self {
        let head = u128::from_le_bytes(head);
        Self { len, head: [head as u64, (head >> 64) as u64] }
    }

    #[inline]
    pub fn head(self) -> [u8; Self::HEAD] {
        (u128::from(self.head[0]) | u128::from(self.head[1]) << 64).to_le_bytes()
    }

    pub fn number(self) -> Option<i64> {
        str::from_utf8(self.head().get(..self.len)?).ok()?.parse().ok()
    }
}

/// Why a command got no reply that its sender can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// No connection had a free slot in time, so it was not sent.
    PoolTimeout,
    /// A new connection was not ready in time, so it was not sent.
    ConnectTimeout,
    Timeout,
    /// No connection to the node could be opened, so it was not sent.
    Unreachable,
    ConnectionLost,
    /// The server's error: its code, or its text where the code says too little.
    Refused(&'static str),
}

impl Failure {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PoolTimeout | Self::ConnectTimeout | Self::Timeout => "no answer in time",
            Self::Unreachable => "node unreachable",
            Self::ConnectionLost => "connection lost",
            Self::Refused(error) => error,
        }
    }

    /// The first word of the server's error; empty if the server gave none.
    pub(super) fn code(self) -> &'static str {
        match self {
            Self::Refused(error) => error.split(' ').next().unwrap_or_default(),
            _ => "",
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The code that starts an error's text. Unknown codes are all `ERR`, which bounds their number.
pub(super) fn error_code(text: &[u8]) -> &'static str {
    const CODES: [&str; 16] = [
        "MOVED",
        "ASK",
        "TRYAGAIN",
        "CLUSTERDOWN",
        "MASTERDOWN",
        "NOSCRIPT",
        "NOAUTH",
        "NOPERM",
        "WRONGPASS",
        "WRONGTYPE",
        "OOM",
        "LOADING",
        "READONLY",
        "BUSY",
        "MISCONF",
        "NOREPLICAS",
    ];
    let word = text.split(|&byte| byte == b' ').next();
    CODES.into_iter().find(|code| Some(code.as_bytes()) == word).unwrap_or("ERR")
}

/// An error's text, without the arguments that an unknown-command error echoes.
pub(super) fn error_text(text: &[u8]) -> String {
    String::from_utf8_lossy(text).split(", with args").next().unwrap_or_default().to_owned()
}

/// An error's text, interned so that a reply stays small enough to copy. Beyond a few dozen
/// different texts, it is only the code.
#[cold]
pub(super) fn intern_error(text: &[u8]) -> &'static str {
    const MAX_TEXTS: usize = 32;
    const MAX_LENGTH: usize = 300;
    static INTERNED: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

    let shown = error_text(&text[..text.len().min(MAX_LENGTH)]);
    let mut interned = INTERNED.lock().expect("nothing panics while it holds the texts");
    if let Some(known) = interned.iter().find(|&&known| known == shown) {
        return known;
    }
    if interned.len() == MAX_TEXTS {
        return error_code(text);
    }
    let new = shown.leak();
    interned.push(new);
    new
}
