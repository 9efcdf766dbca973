//! How a fault names a node.

use schemars::{Schema, json_schema};
use serde_json::Value;

use crate::base::spelling::{Word, spelled_as_word};
use crate::base::text::{quote, suggest};

spelled_as_word!(NodeRef);

/// `Shard` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum NodeRef {
    HotPrimary,
    HotReplica,
    #[strum(to_string = "shard-{0}")]
    Shard(u32),
    All,
}

impl Word for NodeRef {
    const NAME: &str = "Node";

    fn parse(text: &str) -> Result<Self, String> {
        match (text, text.strip_prefix("shard-").map(str::parse)) {
            ("hot-primary", _) => Ok(Self::HotPrimary),
            ("hot-replica", _) => Ok(Self::HotReplica),
            ("all", _) => Ok(Self::All),
            (_, Some(Ok(0))) => Err("shards count from 1; write `shard-1`".to_owned()),
            (_, Some(Ok(number))) => Ok(Self::Shard(number)),
            _ => {
                let nodes = ["hot-primary", "hot-replica", "shard-N", "all"];
                Err(format!("{} is not a node; {}", quote(text), suggest(text, &nodes)))
            }
        }
    }

    fn write(&self) -> Value {
        self.to_string().into()
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [
            {"enum": ["hot-primary", "hot-replica", "all"]},
            {"type": "string", "pattern": "^shard-[1-9][0-9]*$"},
        ]})
    }
}
