//! Ctrl-C, SIGTERM and SIGHUP.

use std::time::{Duration, Instant};
use std::{io, mem, process, ptr, thread};

use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// A wrapper such as `timeout` delivers one signal twice, sooner than a person can press a key again.
const DUPLICATE_WITHIN: Duration = Duration::from_millis(20);

/// Whether the user has asked this process to stop. Once raised it stays so, in every clone.
#[derive(Clone, Debug)]
pub struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    /// The exit code of a process that was interrupted.
    pub const EXIT_CODE: u8 = 130;

    /// From now on the first of these signals only sets the flag, and a Ctrl-C after that ends the
    /// process at once. It listens on a thread of its own, which nothing else can hold up.
    pub fn listen() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().build()?;
        let inside = runtime.enter();
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        // `nohup` asks for the run to outlive its terminal.
        let hangup = (!is_ignored(libc::SIGHUP)).then(|| signal(SignalKind::hangup()));
        let mut hangup = hangup.transpose()?;
        drop(inside);

        let (raise, raised) = watch::channel(false);
        let listen = async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                Some(()) = async { hangup.as_mut()?.recv().await } => {}
            }
            raise.send_replace(true);
            let first = Instant::now();
            while interrupt.recv().await.is_some() {
                if first.elapsed() > DUPLICATE_WITHIN {
                    process::exit(Self::EXIT_CODE.into());
                }
            }
        };
        thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(listen))?;
        Ok(Self(raised))
    }

    pub async fn raised(&self) {
        if self.0.clone().wait_for(|&raised| raised).await.is_err() {
            std::future::pending().await
        }
    }

    /// The output of `work`, unless this is raised first.
    pub async fn unless_raised<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.raised() => None,
            done = work => Some(done),
        }
    }

    pub fn is_raised(&self) -> bool {
        *self.0.borrow()
    }
}

#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
