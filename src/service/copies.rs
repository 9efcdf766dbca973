//! The processes of a service that hotshard starts.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use rustix::process::Pid;
use tokio::net::TcpStream;
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep};

use super::{Error, Log};
use crate::base::os::{Port, ProcessTree, cpu_of};
use crate::base::runtime::{CachedInstant, clock};
use crate::base::units::Share;
use crate::results::{ServiceReading, Warning};

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);
const CHECK_EVERY: Duration = Duration::from_millis(100);

/// Dropping it, or the death of this process, ends them and all that they have started.
pub struct Copies<'a> {
    command: &'a str,
    environment: Vec<(&'static str, String)>,
    log: &'a Log,
    ports: Vec<Port>,
    /// Absent for one that has died.
    running: RefCell<Vec<Option<ProcessTree>>>,
    pub readings: RefCell<Vec<ServiceReading>>,
    pub deaths: RefCell<Vec<Warning>>,
}

impl<'a> Copies<'a> {
    /// Each copy gets `environment`, and a `PORT` of its own.
    pub fn start(
        command: &'a str,
        count: u32,
        environment: Vec<(&'static str, String)>,
        log: &'a Log,
    ) -> Result<Self, Error> {
        let ports = (0..count).map(|_| Port::claim()).collect::<Result<_, _>>();
        let copies = Self {
            command,
            environment,
            log,
            ports: ports.map_err(Error::io("find a free port"))?,
            running: RefCell::default(),
            readings: RefCell::default(),
            deaths: RefCell::default(),
        };
        let running = copies.ports.iter().map(|port| copies.spawn(port).map(Some));
        copies.running.replace(running.collect::<Result<_, _>>()?);
        Ok(copies)
    }

    /// Where each copy listens, once all accept a connection. `secrets` are kept out of the error.
    pub async fn ready(&self, name: &str, secrets: &[&str]) -> Result<Vec<SocketAddr>, Error> {
        let deadline = Instant::now() + START_TIMEOUT;
        let mut addresses = Vec::new();
        while let Some(Port { number, .. }) = self.ports.get(addresses.len()) {
            let either: [SocketAddr; 2] =
                [(Ipv4Addr::LOCALHOST, *number).into(), (Ipv6Addr::LOCALHOST, *number).into()];
            if let Ok(address) = TcpStream::connect(&either[..]).await.and_then(|it| it.peer_addr())
            {
                addresses.push(address);
                continue;
            }
            let why = match self.reap().first() {
                Some((_, 127)) => {
                    "the shell found no such program (the flag takes NAME=COMMAND)".into()
                }
                Some((_, code)) => format!("its command ended with exit code {code}"),
                None if Instant::now() > deadline => format!(
                    "after {}s, nothing listens on loopback at the port that it was given in $PORT",
                    START_TIMEOUT.as_secs()
                ),
                None => {
                    sleep(POLL).await;
                    continue;
                }
            };
            let hide = |lines: String, secret: &&str| lines.replace(secret, "***");
            let lines = secrets.iter().fold(self.log.last_lines(), hide);
            return Err(Error::NotUp { name: name.into(), why, log: self.log.path.clone(), lines });
        }
        Ok(addresses)
    }

    /// For as long as it is polled: reads their CPU time at `times`, notes those that die, and
    /// kills and starts again each share that `restarts` names.
    pub async fn watch(
        &self,
        start: CachedInstant,
        times: &[Duration],
        mut restarts: broadcast::Receiver<Share>,
    ) -> ! {
        let read = async {
            let mut used = HashMap::new();
            for &time in times {
                clock::sleep_until(start + time).await;
                self.read(&mut used, CachedInstant::now() - start);
            }
        };
        let tend = async {
            loop {
                tokio::select! {
                    Ok(share) = restarts.recv() => self.restart(share),
                    () = sleep(CHECK_EVERY) => self.note_deaths(start),
                }
            }
        };
        let ((), never) = tokio::join!(read, tend);
        never
    }

    /// Asks every process to end, and gives it a moment to flush its log.
    pub async fn stop(&self, start: CachedInstant) {
        self.note_deaths(start);
        let running: Vec<_> = self.running.take().into_iter().flatten().collect();
        running.iter().for_each(ProcessTree::terminate);
        let deadline = Instant::now() + GRACE;
        while Instant::now() < deadline && running.iter().any(|it| !it.members().is_empty()) {
            sleep(POLL).await;
        }
    }

    fn spawn(&self, port: &Port) -> Result<ProcessTree, Error> {
        let environment = [&self.environment[..], &[("PORT", port.number.to_string())]].concat();
        let spawned =
            self.log.writer().and_then(|it| ProcessTree::spawn(self.command, &environment, it));
        spawned.map_err(Error::io("run the shell"))
    }

    fn restart(&self, share: Share) {
        let count = share.of(self.ports.len() as u32) as usize;
        let mut running = self.running.borrow_mut();
        running[..count].fill_with(|| None);
        for (copy, port) in running[..count].iter_mut().zip(&self.ports) {
            // If the shell cannot be run, that copy's requests fail, which the trial shows.
            *copy = self.spawn(port).ok();
        }
    }

    /// The number, from 1, and the exit code of each copy that has ended since the last call.
    fn reap(&self) -> Vec<(u32, u8)> {
        let ended = |(copy, number): (&mut Option<ProcessTree>, u32)| {
            let code = copy.as_mut()?.exit_code()?;
            *copy = None;
            Some((number, code))
        };
        self.running.borrow_mut().iter_mut().zip(1..).filter_map(ended).collect()
    }

    fn note_deaths(&self, start: CachedInstant) {
        let at_s = (CachedInstant::now() - start).as_secs_f64();
        let died = self.reap().into_iter();
        self.deaths.borrow_mut().extend(died.map(|(copy, code)| Warning::ServiceDied {
            copy,
            code,
            at_s,
        }));
    }

    /// `used` has each process's CPU time at the last reading.
    fn read(&self, used: &mut HashMap<Pid, Duration>, at: Duration) {
        let running = self.running.borrow();
        let members = running.iter().flatten().flat_map(ProcessTree::members);
        let now: HashMap<_, _> = members.filter_map(|pid| Some((pid, cpu_of(pid)?))).collect();
        let rise = |(pid, cpu): (&Pid, &Duration)| {
            cpu.saturating_sub(used.get(pid).copied().unwrap_or_default()).as_secs_f64()
        };
        let at_s = at.as_secs_f64();
        let mut readings = self.readings.borrow_mut();
        let reading = readings.last().map(|last| ServiceReading {
            at_s,
            cpu_s: last.cpu_s + now.iter().map(rise).sum::<f64>(),
            busiest: now.iter().map(rise).fold(0.0, f64::max) / (at_s - last.at_s).max(1e-3),
        });
        // Where processes cannot be listed, no figure is better than zero.
        readings.extend(
            (!now.is_empty()).then(|| reading.unwrap_or(ServiceReading { at_s, ..<_>::default() })),
        );
        *used = now;
    }
}
