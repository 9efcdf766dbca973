//! An entry's `detect`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::base::spelling::{OptionalTime, Time};

const REPORT_EVERY: Duration = Duration::from_millis(500);

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr,
)]
#[serde(from = "Detector", into = "Detector")]
#[strum(serialize_all = "snake_case")]
pub enum Detect {
    #[default]
    Known,
    Client {
        threshold: Threshold,
        scope: Scope,
        report_every: Duration,
    },
    Proxy(Threshold),
    Monitor(Threshold),
    Lfu(Threshold),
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

// `Detect` as it is written, with the client's threshold among its other settings.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(transform = super::shapes::allow_bare_words)]
enum Detector {
    /// The scenario's hot keys: foresight.
    Known,
    /// Counts in the apps.
    Client(Client),
    /// Counts what reaches Redis, as a proxy would.
    Proxy(Threshold),
    /// Takes short MONITOR samples.
    Monitor(Threshold),
    /// Scans the keys with OBJECT FREQ. Needs an LFU `maxmemory-policy`.
    Lfu(Threshold),
    /// Asks the server's HOTKEYS (Redis 8.6 or later).
    Server(Threshold),
}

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

impl From<Detector> for Detect {
    fn from(written: Detector) -> Self {
        match written {
            Detector::Known => Self::Known,
            Detector::Client(Client { hits, window, scope, report_every }) => Self::Client {
                threshold: Threshold { hits, window },
                scope,
                report_every: report_every.unwrap_or(REPORT_EVERY),
            },
            Detector::Proxy(threshold) => Self::Proxy(threshold),
            Detector::Monitor(threshold) => Self::Monitor(threshold),
            Detector::Lfu(threshold) => Self::Lfu(threshold),
            Detector::Server(threshold) => Self::Server(threshold),
        }
    }
}

impl From<Detect> for Detector {
    fn from(detect: Detect) -> Self {
        match detect {
            Detect::Known => Self::Known,
            Detect::Client { threshold: Threshold { hits, window }, scope, report_every } => {
                let report_every = (scope == Scope::Fleet).then_some(report_every);
                Self::Client(Client { hits, window, scope, report_every })
            }
            Detect::Proxy(threshold) => Self::Proxy(threshold),
            Detect::Monitor(threshold) => Self::Monitor(threshold),
            Detect::Lfu(threshold) => Self::Lfu(threshold),
            Detect::Server(threshold) => Self::Server(threshold),
        }
    }
}
