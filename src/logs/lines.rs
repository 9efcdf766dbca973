//! Lines from a stream, in bounded memory and without a copy of each.

use std::io::{self, Read};
use std::ops::Range;

const CHUNK: usize = 256 << 10;
/// A longer line is passed over.
const LONGEST: usize = 16 << 20;

pub struct Lines<R> {
    input: R,
    buffer: Vec<u8>,
    current: Range<usize>,
    /// Where the next line starts.
    next: usize,
    /// Whether the current line had a line end.
    pub is_whole: bool,
    /// Whether it was too long to keep.
    pub is_cut: bool,
    /// Of the current line, from 1.
    pub number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> io::Result<Self> {
        let mut lines = Self {
            input,
            buffer: Vec::new(),
            current: 0..0,
            next: 0,
            is_whole: true,
            is_cut: false,
            number: 0,
        };
        lines.fill()?;
        if lines.buffer.starts_with("\u{feff}".as_bytes()) {
            lines.next = "\u{feff}".len();
        }
        Ok(lines)
    }

    /// What has been read but not yet passed: at first, the start of the stream.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.next..]
    }

    /// Without the white space around it.
    pub fn current(&self) -> &[u8] {
        self.buffer[self.current.clone()].trim_ascii()
    }

    /// Moves to the next line, if there is one.
    pub fn advance(&mut self) -> io::Result<bool> {
        let mut searched = self.next;
        self.is_cut = false;
        let end = loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.buffer[searched..]) {
                break Some(searched + offset);
            }
            self.buffer.drain(..self.next);
            self.is_cut |= self.buffer.len() > LONGEST;
            self.buffer.truncate(LONGEST);
            (self.next, searched) = (0, self.buffer.len());
            if self.fill()? == 0 {
                break None;
            }
        };
        self.current = self.next..end.unwrap_or(self.buffer.len());
        self.next = end.map_or(self.buffer.len(), |end| end + 1);
        self.is_whole = end.is_some();
        self.number += 1;
        Ok(self.is_whole || !self.current.is_empty())
    }

    fn fill(&mut self) -> io::Result<usize> {
        self.buffer.reserve(CHUNK);
        self.input.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer)
    }
}
