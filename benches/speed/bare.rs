//! The limit: a socket loop that draws no key, parses no reply and records nothing.

use std::io::{ErrorKind, Read, Write};

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::load::Load;

pub const VERB: &str = "bare";

/// Sends the same batch of GETs on each connection, again and again, until it is killed.
pub fn run(port: u16, pipeline: usize) -> ! {
    let load = Load::USUAL;
    let get = |id: usize| redis::cmd("GET").arg(format!("key:{}", id + 1)).get_packed_command();
    let batch = (0..pipeline).flat_map(get).collect::<Vec<u8>>();
    let replies = pipeline * (format!("${}\r\n\r\n", load.size).len() + load.size as usize);

    let mut poll = Poll::new().unwrap();
    let open = |index| {
        let stream = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_nodelay(true).and(stream.set_nonblocking(true)).unwrap();
        let mut stream = TcpStream::from_std(stream);
        poll.registry().register(&mut stream, Token(index), Interest::READABLE).unwrap();
        stream.write_all(&batch).unwrap();
        (stream, replies)
    };
    let mut connections: Vec<_> = (0..load.connections as usize).map(open).collect();
    let (mut events, mut buffer) = (Events::with_capacity(1024), vec![0; 1 << 18]);
    loop {
        poll.poll(&mut events, None).unwrap();
        for event in &events {
            let (stream, awaited) = &mut connections[event.token().0];
            match stream.read(&mut buffer) {
                Ok(read) => *awaited -= read,
                Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
            }
            if *awaited == 0 {
                stream.write_all(&batch).unwrap();
                *awaited = replies;
            }
        }
    }
}
