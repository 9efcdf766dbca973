//! `hotshard scan`.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use super::output::{confirm, print_json, print_styled};
use super::{CliError, Exit};
use crate::base::os::Interrupt;
use crate::base::runtime::clock;
use crate::base::spelling::Word;
use crate::base::units::Share;
use crate::base::{Address, ServerUrl};
use crate::capture::probe::{self, MOST_KEYS};
use crate::capture::scan::{self, Method, Only, Options};
use crate::client::{self, Cluster, Connector};
use crate::scenario::Tls;

const DURATION: Duration = Duration::from_secs(2);
const LONGEST: Duration = Duration::from_secs(600);
const SLOWEST_PACE: Share = Share::new(0.001);

#[derive(clap::Args)]
pub struct Args {
    /// The server, or any node of a cluster: redis://[user:password@]host[:port][/database],
    /// rediss:// or unix://. REDISCLI_AUTH can hold the password
    // Parsed later, because clap would repeat a malformed one with its password.
    url: String,
    /// How to find the hot keys [default: the cheapest on offer, never monitor]
    #[arg(long)]
    method: Option<Method>,
    /// How long the server and monitor methods watch, up to 10m [default: 2s]
    #[arg(long, value_name = "TIME", value_parser = parse_length)]
    duration: Option<Duration>,
    /// Look for one kind of key only
    #[arg(long, value_name = "KIND")]
    only: Option<Only>,
    /// How many keys of each kind to show
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u8).range(1..=MOST_KEYS as i64))]
    top: u8,
    /// The most of the time that the walk over the keys keeps a node at work
    #[arg(long, value_name = "SHARE", default_value = "75%", value_parser = parse_pace)]
    pace: Share,
    /// Look for hot keys on the replicas too
    #[arg(long)]
    replicas: bool,
    /// Print JSON in place of the tables
    #[arg(long)]
    json: bool,
    /// Scan addresses that are not loopback without asking
    #[arg(long)]
    yes: bool,
    /// The authority that signed the server's certificate [default: the system's roots]
    #[arg(long, value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// The client's certificate
    #[arg(long, value_name = "PEM", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The name that every node's certificate must bear [default: the node's own host]
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// Reach a node that announces FROM at TO; give it once for each node
    #[arg(long, value_name = "FROM=TO", value_parser = parse_mapping)]
    address_map: Vec<(Address, Address)>,
}

impl Args {
    fn options(&self) -> Result<Options, CliError> {
        let watches = self.duration.is_some();
        if self.only == Some(Only::Big) && (self.method.is_some() || watches || self.replicas) {
            return Err(CliError::refused(
                "--method, --duration and --replicas are about hot keys; drop them, or --only big",
            ));
        }
        if self.method == Some(Method::Lfu) && watches {
            return Err(CliError::refused("--method lfu reads counters once; drop --duration"));
        }
        let Self { method, only, pace, .. } = *self;
        let top = self.top.into();
        let duration = self.duration.unwrap_or(DURATION);
        Ok(Options { method, only, top, duration, pace })
    }

    fn connector(&self) -> Result<Connector, CliError> {
        let url = self.url.parse::<ServerUrl>().map_err(CliError::refused)?.or_password_from_env();
        let files = Tls {
            ca: self.tls_ca.clone(),
            cert: self.tls_cert.clone(),
            key: self.tls_key.clone(),
            server_name: self.tls_server_name.clone(),
        };
        if !url.tls && files != Tls::default() {
            return Err(CliError::refused("the --tls flags need a URL that starts with rediss://"));
        }
        let mut connector = Connector::new(url, &files, self.address_map.iter().cloned().collect())
            .map_err(|error| CliError::refused(in_flags(&error)))?;
        connector.allow_remote = self.yes;
        Ok(connector)
    }
}

pub fn execute(args: &Args) -> Result<(), CliError> {
    let options = args.options()?;
    let connector = args.connector()?;
    let findings = clock::block_on(async {
        // Until the listener is there, Ctrl-C simply ends the process: nothing needs tidying yet.
        let cluster = reach(connector, args.replicas).await?;
        let interrupt = Interrupt::listen().map_err(CliError::unavailable)?;
        Ok::<_, CliError>(scan::scan(&cluster, options, &interrupt).await?)
    })
    .map_err(CliError::unavailable)??;
    if args.json { print_json(&findings) } else { print_styled(findings) }
}

/// Nothing is sent to an address that is not loopback until the user has agreed.
async fn reach(mut connector: Connector, replicas: bool) -> Result<Cluster, CliError> {
    let mut reached = scan::reach(connector.clone(), replicas).await;
    if let Err(client::Error::Remote { address }) = &reached {
        let harm = "A scan changes nothing there, but it adds load";
        if !confirm(&format!("{address} is not on this machine. {harm}.")).await {
            return Err(CliError::refused(format!(
                "{address} is not a loopback address, so nothing was sent to it; pass --yes to scan it"
            )));
        }
        connector.allow_remote = true;
        reached = scan::reach(connector, replicas).await;
    }
    reached.map_err(|error| CliError::unavailable(in_flags(&error)))
}

impl From<scan::Error> for CliError {
    fn from(error: scan::Error) -> Self {
        let exit = match error {
            scan::Error::Interrupted => Exit::Interrupted,
            scan::Error::Probe(probe::Error::Redis(error)) => {
                return Self::unavailable(in_flags(&error));
            }
            scan::Error::Probe(_) | scan::Error::NoMethod(_) => Exit::Refused,
        };
        Self { exit, message: error.to_string() }
    }
}

/// The client's advice names a scenario's settings, which here are flags.
fn in_flags(error: &client::Error) -> String {
    let flags = [
        ("`redis.address_map`", "--address-map"),
        ("`redis.tls.ca`", "--tls-ca"),
        ("`redis.tls.cert`", "--tls-cert"),
        ("`redis.tls.key`", "--tls-key"),
        ("`redis.tls.server_name`", "--tls-server-name"),
        ("`redis.tls`", "--tls-ca, --tls-cert or --tls-key"),
    ];
    flags.iter().fold(error.to_string(), |advice, (setting, flag)| advice.replace(setting, flag))
}

fn parse_length(text: &str) -> Result<Duration, String> {
    let within = |length: &Duration| (Duration::from_millis(1)..=LONGEST).contains(length);
    Some(Duration::parse(text)?).filter(within).ok_or_else(|| "expected 1ms to 10m".into())
}

fn parse_pace(text: &str) -> Result<Share, String> {
    let pace = Some(Share::parse(text)?).filter(|&pace| pace >= SLOWEST_PACE);
    pace.ok_or_else(|| format!("the least is {SLOWEST_PACE}"))
}

fn parse_mapping(text: &str) -> Result<(Address, Address), String> {
    let (from, to) = text.split_once('=').ok_or("expected FROM=TO, each a `host:port`")?;
    Ok((from.parse()?, to.parse()?))
}
