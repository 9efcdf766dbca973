//! Headless Chromium, driven over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{sync::mpsc, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Chromium reads commands from descriptor 3 and answers on 4. No name resolves, so that it
/// cannot reach out; its sandbox does not start as root, which is how containers run.
const LAUNCH: &str = "exec chromium --headless --no-sandbox --disable-gpu --no-first-run \
    --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
    --remote-debugging-pipe --user-data-dir=\"$0\" about:blank 3<&0 4>&1 >/dev/null 2>&1";

pub struct Browser {
    process: Child,
    messages: mpsc::Receiver<Value>,
    session: Value,
    calls: u64,
    /// All that the page has reported so far.
    pub events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(page: &Path, width: u32) -> Self {
        let profile = TempDir::new().unwrap();
        let mut launch = Command::new("sh");
        launch.args(["-c", LAUNCH]).arg(profile.path());
        let mut process = launch.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let messages = listen(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            messages,
            session: Value::Null,
            calls: 0,
            events: vec![],
            _profile: profile,
        };

        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].clone();
        for domain in ["Page", "Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        crate::support::wait_until(|| {
            browser.eval("location.protocol == 'file:' && document.readyState == 'complete'")
                == true
        });
        browser
    }

    pub fn eval(&mut self, script: &str) -> Value {
        let options = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let answer = self.call("Runtime.evaluate", options);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].clone()
    }

    /// Sends a real mouse event, such as `mouseMoved`, at a point of the screen.
    pub fn mouse(&mut self, kind: &str, at: &Value) {
        let button = if kind == "mouseMoved" { "none" } else { "left" };
        let event =
            json!({"type": kind, "x": at["x"], "y": at["y"], "button": button, "clickCount": 1});
        self.call("Input.dispatchMouseEvent", event);
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0").unwrap();
        loop {
            let message = self.messages.recv_timeout(Duration::from_secs(120));
            let message = message.expect("chromium is on PATH and answers");
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].clone();
            }
            self.events.push(message);
        }
    }
}

fn listen(pipe: ChildStdout) -> mpsc::Receiver<Value> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut messages = BufReader::new(pipe).split(0).map_while(Result::ok);
        messages.try_for_each(|bytes| sender.send(serde_json::from_slice(&bytes).unwrap()))
    });
    receiver
}

impl Drop for Browser {
    /// Chromium ends, with all its processes, when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
