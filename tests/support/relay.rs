//! What may stand between hotshard and a server: a link, or a proxy.

use std::io::{BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use redis::{Parser, Value};

/// Listens until the test's process ends.
fn serve(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> SocketAddr {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let handle = handle.clone();
            client.set_nodelay(true).unwrap();
            thread::spawn(move || handle(client));
        }
    });
    address
}

/// Leads each new connection to the `target` of the moment. Replies come 16 kB at a time, with
/// `pause` between.
pub fn link(target: Arc<Mutex<String>>, pause: Duration) -> SocketAddr {
    serve(move |client| {
        let server = TcpStream::connect(&*target.lock().unwrap()).unwrap();
        server.set_nodelay(true).unwrap();
        let pump = |mut from: &TcpStream, mut to: &TcpStream, pause| {
            let mut buffer = [0; 16_000];
            while let Ok(read @ 1..) = from.read(&mut buffer)
                && to.write_all(&buffer[..read]).is_ok()
            {
                thread::sleep(pause);
            }
            let _ = to.shutdown(Shutdown::Write);
        };
        thread::scope(|scope| {
            scope.spawn(|| pump(&client, &server, Duration::ZERO));
            pump(&server, &client, pause);
            let _ = server.shutdown(Shutdown::Both);
        });
    })
}

/// Gives each connection an answerer from `open`, which is passed each command's words.
pub fn proxy<A: FnMut(&[String]) -> Value>(
    open: impl Fn() -> A + Send + Sync + 'static,
) -> SocketAddr {
    serve(move |client| {
        let (mut parser, mut input, mut answer) = (Parser::new(), BufReader::new(&client), open());
        while let Ok(command) = parser.parse_value(&mut input) {
            let words: Vec<Vec<u8>> = redis::from_redis_value(command).unwrap();
            let words: Vec<String> =
                words.iter().map(|word| String::from_utf8_lossy(word).into()).collect();
            if (&client).write_all(&encode(&answer(&words))).is_err() {
                return;
            }
        }
    })
}

/// A proxy for the server at `url`, whose replies `change` may replace.
pub fn changing_proxy(url: String, change: fn(&[String], Value) -> Value) -> SocketAddr {
    proxy(move || {
        let mut server = redis::Client::open(&*url).unwrap().get_connection().unwrap();
        move |words: &[String]| change(words, forward(&mut server, words))
    })
}

/// Says `words` to whoever connects, and hangs up.
pub fn doorman(words: &'static str) -> SocketAddr {
    serve(move |mut client| drop(client.write_all(words.as_bytes())))
}

pub fn forward(server: &mut redis::Connection, words: &[String]) -> Value {
    server.send_packed_command(&redis::Cmd::new().arg(words).get_packed_command()).unwrap();
    server.recv_response().unwrap()
}

pub fn error(text: &str) -> Value {
    redis::parse_redis_value(format!("-{text}\r\n").as_bytes()).unwrap()
}

fn encode(value: &Value) -> Vec<u8> {
    match value {
        Value::Nil => b"$-1\r\n".into(),
        Value::Okay => b"+OK\r\n".into(),
        Value::SimpleString(text) => format!("+{text}\r\n").into(),
        Value::Int(number) => format!(":{number}\r\n").into(),
        Value::BulkString(text) => {
            [format!("${}\r\n", text.len()).as_bytes(), text, b"\r\n"].concat()
        }
        Value::Array(items) => {
            format!("*{}\r\n", items.len()).bytes().chain(items.iter().flat_map(encode)).collect()
        }
        Value::ServerError(error) => {
            format!("-{} {}\r\n", error.code(), error.details().unwrap_or_default()).into()
        }
        other => panic!("{other:?} is not RESP2"),
    }
}
