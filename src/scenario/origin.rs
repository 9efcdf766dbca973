//! The `origin` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::base::spelling::{Range, Time};
use crate::base::{Secret, hide_passwords};

/// The database behind the cache. It serves the `string` groups.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Origin {
    /// The size of its pool, for the whole fleet.
    pub connections: u32,
    /// How long a query takes, or `{min, max}`. With `url` it pads the real query, and the default
    /// is none.
    pub latency: Range<Duration>,
    /// A real MySQL or MariaDB in place of the model: `mysql://user:password@host/database`.
    #[serde(serialize_with = "without_password")]
    #[schemars(with = "Option<String>")]
    pub url: Option<Secret>,
    /// The longest that a request waits for it.
    #[serde(with = "Time")]
    pub timeout: Duration,
    /// A query that its caller gave up on still fills the cache.
    pub late_fill: bool,
}

impl Default for Origin {
    fn default() -> Self {
        Self {
            connections: 500,
            latency: Range { min: Duration::from_millis(80), max: Duration::from_millis(120) },
            url: None,
            timeout: Duration::from_secs(1),
            late_fill: false,
        }
    }
}

fn without_password<S: Serializer>(url: &Option<Secret>, serializer: S) -> Result<S::Ok, S::Error> {
    url.as_ref().map(|url| hide_passwords(url.reveal())).serialize(serializer)
}
