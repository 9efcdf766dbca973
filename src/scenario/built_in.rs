//! The scenarios that are compiled in.

/// A file of `scenarios/`.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! built_in {
    ($name:literal) => {
        BuiltIn { name: $name, text: include_str!(concat!("../../scenarios/", $name, ".yaml")) }
    };
}

/// In the order in which `hotshard list` shows them.
#[rustfmt::skip]
pub const BUILT_INS: &[BuiltIn] = &[
    built_in!("flash-sale"),
    built_in!("surprise-hot-key"),
    built_in!("minimal"),
    built_in!("zipf-skew"),
    built_in!("layered-defence"),
    built_in!("more-shards"),
    built_in!("big-key"),
    built_in!("cold-cache"),
    built_in!("dead-node"),
    built_in!("cascade"),
    built_in!("stampede"),
    built_in!("mass-expiry"),
    built_in!("missing-keys"),
    built_in!("failover"),
    built_in!("client-failover"),
    built_in!("reconnect-storm"),
    built_in!("big-delete"),
    built_in!("stock-rush"),
    built_in!("hot-counter"),
    built_in!("price-change"),
];

impl BuiltIn {
    /// The error suggests the nearest name.
    pub fn named(name: &str) -> Result<Self, String> {
        BUILT_INS.iter().find(|built_in| built_in.name == name).copied().ok_or_else(|| {
            let names: Vec<_> = BUILT_INS.iter().map(|built_in| built_in.name).collect();
            crate::base::text::suggest(name, &names)
        })
    }
}
