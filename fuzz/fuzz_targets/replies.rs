//! Any bytes from a server give the same replies, however the network splits them.

#![no_main]

use hotshard::internals::{Reply, Scanner};

/// The replies with their sizes, and whether the scanner then refused the rest.
fn scan(bytes: &[u8], piece: usize) -> (Vec<(Reply, u64)>, bool) {
    let (mut scanner, mut replies) = (Scanner::default(), Vec::new());
    for mut input in bytes.chunks(piece) {
        while !input.is_empty() {
            match scanner.scan(&mut input) {
                Ok(reply) => replies.extend(reply),
                Err(_) => return (replies, true),
            }
        }
    }
    (replies, false)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&piece, bytes)) = input.split_first() else { return };
    let whole = scan(bytes, usize::MAX);
    assert_eq!(whole, scan(bytes, usize::from(piece) + 1));
    assert!(whole.0.iter().map(|(_, size)| size).sum::<u64>() <= bytes.len() as u64);
});
