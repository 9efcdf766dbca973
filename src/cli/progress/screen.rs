//! Writes to stderr from a thread of its own, so that a reader who stops reading holds up no trial.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{io, thread};

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tokio::sync::watch;

use super::frame::Frame;
use crate::cli::output::note;

const REDRAW: Duration = Duration::from_millis(100);
/// The longest that the report waits for the last lines to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Screen {
    /// None ends the thread.
    lines: Sender<Option<String>>,
    /// Only the latest is kept, so frames do not pile up behind a blocked stderr.
    frame: watch::Sender<Frame>,
    ended: Receiver<()>,
    is_live: bool,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        let ((lines, to_write), (end, ended)) = (mpsc::channel(), mpsc::channel());
        let (frame, to_draw) = watch::channel(Frame::Blank);
        let target = ProgressDrawTarget::stderr();
        let is_live = !target.is_hidden();
        thread::Builder::new().name("progress".into()).spawn(move || {
            if is_live {
                paint(target, &to_write, to_draw);
            } else {
                to_write.iter().map_while(|line| line).for_each(note);
            }
            drop(end);
        })?;
        Ok(Self { lines, frame, ended, is_live })
    }

    /// Whether frames are shown, as they are on a terminal.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    pub fn say(&self, line: String) {
        let _ = self.lines.send(Some(line));
    }

    pub fn show(&self, frame: Frame) {
        self.frame.send_replace(frame);
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.lines.send(None);
        let _ = self.ended.recv_timeout(FLUSH_TIMEOUT);
    }
}

fn paint(
    target: ProgressDrawTarget,
    lines: &Receiver<Option<String>>,
    mut frames: watch::Receiver<Frame>,
) {
    let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
    let view = ProgressBar::with_draw_target(None, target).with_style(style);
    loop {
        match lines.recv_timeout(REDRAW) {
            // Unlike the bar's own `println`, this leaves no padding in the scrollback.
            Ok(Some(line)) => view.suspend(|| note(line)),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return view.finish_and_clear(),
        }
        if frames.has_changed().unwrap_or(false) {
            // Cloned, because a borrow would block the sender for as long as stderr blocks.
            let frame = frames.borrow_and_update().clone();
            let (height, width) = Term::stderr().size();
            // One row is left for the line that names the trial.
            view.set_message(frame.draw(usize::from(height - 1), width.into()).join("\n"));
        }
    }
}
