//! One worker's HTTP connections to one site.
//!
//! There is no cap, because arrivals never wait for answers. A connection has no task of its own:
//! the request that holds it polls it, and closes it by giving up.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;

use super::Site;
use crate::base::runtime::CachedInstant;
use crate::client::Stream;

/// Servers close idle connections after two seconds or more. A request that crosses that close
/// would fail through no fault of the service.
const LONGEST_IDLE: Duration = Duration::from_secs(1);

pub(super) type Body = Full<Bytes>;

pub(super) struct Pool {
    pub site: Site,
    /// Each with the time at which it was last used, the latest last.
    idle: RefCell<VecDeque<(CachedInstant, Box<Connection>)>>,
    waiting: RefCell<VecDeque<oneshot::Sender<Box<Connection>>>>,
}

pub(super) struct Connection {
    pub sender: SendRequest<Body>,
    pub socket: Socket,
    pub is_new: bool,
}

/// Absent once it has closed.
pub(super) struct Socket(Option<http1::Connection<TokioIo<Stream>, Body>>);

impl Socket {
    /// Reads and writes until `work` is done.
    pub async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|cx| {
            if let Poll::Ready(done) = work.as_mut().poll(cx) {
                return Poll::Ready(done);
            }
            self.0.take_if(|socket| Pin::new(socket).poll(cx).is_ready());
            work.as_mut().poll(cx)
        })
        .await
    }
}

impl Pool {
    pub fn new(site: Site) -> Self {
        Self { site, idle: RefCell::default(), waiting: RefCell::default() }
    }

    pub fn take_idle(&self) -> Option<Box<Connection>> {
        let mut idle = self.idle.borrow_mut();
        let now = CachedInstant::recent();
        while idle.pop_front_if(|&mut (used, _)| now - used > LONGEST_IDLE).is_some() {}
        idle.pop_back().map(|(_, connection)| connection)
    }

    /// A new connection, or one that is given back sooner. A stalled service takes no new ones, and
    /// the kernel would try again only after a second.
    pub async fn open(&self) -> io::Result<Box<Connection>> {
        let (sender, given_back) = oneshot::channel();
        {
            let mut waiting = self.waiting.borrow_mut();
            while waiting.pop_front_if(|waiter| waiter.is_closed()).is_some() {}
            waiting.push_back(sender);
        }
        let new = async {
            let stream = TokioIo::new(self.site.connect().await?);
            // One buffer and one write cost less than vectors, for requests this small.
            let handshake = http1::Builder::new().writev(false).handshake(stream).await;
            let (sender, socket) = handshake.map_err(io::Error::other)?;
            Ok(Box::new(Connection { sender, socket: Socket(Some(socket)), is_new: true }))
        };
        tokio::select! {
            biased;
            Ok(connection) = given_back => Ok(connection),
            opened = new => opened,
        }
    }

    pub fn give_back(&self, mut connection: Box<Connection>) {
        if connection.socket.0.is_none() {
            return;
        }
        connection.is_new = false;
        while let Some(waiter) = self.waiting.borrow_mut().pop_front() {
            match waiter.send(connection) {
                Ok(()) => return,
                Err(unwanted) => connection = unwanted,
            }
        }
        self.idle.borrow_mut().push_back((CachedInstant::recent(), connection));
    }
}
