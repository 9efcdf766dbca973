//! An entry's `detect`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::IntoStaticStr;

use crate::base::spelling::{OptionalTime, Time};

const REPORT_EVERY: Duration = Duration::from_millis(500);

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[schemars(transform = super::shapes::allow_bare_words)]
#[strum(serialize_all = "snake_case")]
pub enum Detect {
    /// The scenario's hot keys: foresight.
    #[default]
    Known,
    /// Counts in the apps.
    #[serde(serialize_with = "write_client", deserialize_with = "read_client")]
    #[schemars(with = "Client")]
    Client { threshold: Threshold, scope: Scope, report_every: Duration },
    /// Counts what reaches Redis, as a proxy would.
    Proxy(Threshold),
    /// Takes short MONITOR samples.
    Monitor(Threshold),
    /// Scans the keys with OBJECT FREQ. Needs an LFU `maxmemory-policy`.
    Lfu(Threshold),
    /// Asks the server's HOTKEYS (Redis 8.6 or later).
    Server(Threshold),
}

impl Detect {
    /// As the scenario writes it.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// `None` for `known`, which counts nothing.
    pub fn threshold(&self) -> Option<Threshold> {
        match *self {
            Self::Known => None,
            Self::Client { threshold, .. }
            | Self::Proxy(threshold)
            | Self::Monitor(threshold)
            | Self::Lfu(threshold)
            | Self::Server(threshold) => Some(threshold),
        }
    }
}

/// A key is hot above `hits` per `window`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Threshold {
    /// The requests that make a key hot.
    pub hits: u32,
    /// The time over which they are counted.
    #[serde(with = "Time")]
    pub window: Duration,
}

impl Default for Threshold {
    fn default() -> Self {
        Self { hits: 100, window: Duration::from_secs(1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Each app decides from its own counts.
    App,
    /// The apps add up their counts, and all learn the result.
    Fleet,
}

// `Detect::Client` as it is written, with the threshold among its other settings.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Client {
    /// The requests that make a key hot.
    hits: u32,
    /// The time over which they are counted.
    #[serde(with = "Time")]
    window: Duration,
    /// Whose requests are counted together.
    scope: Scope,
    /// With `scope: fleet`: how often the apps report their counts (default 500ms).
    #[serde(with = "OptionalTime")]
    report_every: Option<Duration>,
}

impl Default for Client {
    fn default() -> Self {
        let Threshold { hits, window } = Threshold::default();
        Self { hits, window, scope: Scope::App, report_every: None }
    }
}

fn read_client<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<(Threshold, Scope, Duration), D::Error> {
    let Client { hits, window, scope, report_every } = Client::deserialize(input)?;
    Ok((Threshold { hits, window }, scope, report_every.unwrap_or(REPORT_EVERY)))
}

fn write_client<S: Serializer>(
    &Threshold { hits, window }: &Threshold,
    &scope: &Scope,
    &report_every: &Duration,
    output: S,
) -> Result<S::Ok, S::Error> {
    let report_every = (scope == Scope::Fleet).then_some(report_every);
    Client { hits, window, scope, report_every }.serialize(output)
}
