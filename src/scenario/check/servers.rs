//! The sections `redis`, `apps` and `origin`.

use rustls::pki_types::ServerName;

use super::rules::{Checked, lasts, require, within};
use crate::base::units::{LONGEST_KEY, Share};
use crate::scenario::{
    Apps, ByteSize, Connect, DOWN_AFTER, Deployment, Depth, Kind, Origin, Redis, SENTINEL_SETTINGS,
    Scenario, WhenDown, limits,
};

pub fn check(scenario: &Scenario) -> Checked {
    redis(&scenario.redis)?;
    topology(&scenario.redis)?;
    apps(&scenario.apps)?;
    let Some(settings) = &scenario.origin else { return Ok(()) };
    require!(
        scenario.keys.iter().any(|group| group.kind == Kind::String),
        "origin",
        "it serves groups of `kind: string` only, and there is none"
    );
    origin(settings)
}

/// A trial may change the lab, but not which server the run is on, nor 1x.
pub fn same_server(base: &Redis, changed: &Redis) -> Checked {
    require!(changed.capacity == base.capacity, "redis.capacity", "1x is the same in all trials");
    let of_the_run = [
        ("url", changed.url == base.url),
        ("prefix", changed.prefix == base.prefix),
        ("read_only", changed.read_only == base.read_only),
        ("spare_memory", changed.spare_memory == base.spare_memory),
        ("tls", changed.tls == base.tls),
        ("address_map", changed.address_map == base.address_map),
    ];
    for (name, same) in of_the_run {
        require!(same, "redis.{name}", "it is the same in all trials; use a second run");
    }
    let of_the_lab = [
        ("shards", changed.shards == base.shards),
        ("replicas", changed.replicas == base.replicas),
        ("topology", changed.topology == base.topology),
        ("limits.cpu", changed.limits.cpu == base.limits.cpu),
        ("config", changed.config == base.config),
    ];
    for (name, same) in of_the_lab {
        require!(
            same || base.url.is_none(),
            "redis.{name}",
            "it changes the lab, which your own server replaces; leave the trial out with `--only`"
        );
    }
    Ok(())
}

fn redis(redis: &Redis) -> Checked {
    within("redis.shards", redis.shards, 1..=limits::SHARDS)?;
    within("redis.replicas", redis.replicas, 0..=limits::REPLICAS)?;
    if let Some(cpu) = redis.limits.cpu {
        within("redis.limits.cpu", cpu, Share::new(0.01)..=Share::ALL)?;
    }
    for (path, rate) in [("redis.limits.ops", redis.limits.ops), ("redis.capacity", redis.capacity)]
    {
        rate.map_or(Ok(()), |rate| within(path, rate, 1.0..=limits::RATE))?;
    }
    if let Some(bandwidth) = redis.limits.bandwidth {
        within("redis.limits.bandwidth", bandwidth, ByteSize::kb(1)..=ByteSize::tb(1))?;
    }
    if let Some(spare) = redis.spare_memory {
        within("redis.spare_memory", spare, ByteSize::kb(1)..=ByteSize::pb(1))?;
    }
    if let Some(name) = &redis.tls.server_name {
        require!(
            ServerName::try_from(name.as_str()).is_ok(),
            "redis.tls.server_name",
            "expected a host name or an IP address, with no port, such as `cache.example.com`"
        );
    }
    if let Some(prefix) = &redis.prefix {
        require!(!prefix.is_empty(), "redis.prefix", "an empty one would not keep your keys safe");
        within("redis.prefix", prefix.len(), 1..=LONGEST_KEY)?;
        require!(
            !prefix.contains(['{', '}']),
            "redis.prefix",
            "braces are a hash tag, which would put every key on one shard; leave them out"
        );
    }
    require!(
        redis.tls.cert.is_some() == redis.tls.key.is_some(),
        "redis.tls",
        "`cert` and `key` go together; give both"
    );
    Ok(())
}

fn topology(redis: &Redis) -> Checked {
    let at = "redis.topology";
    if let Some(url) = &redis.url {
        require!(
            url.sentinel.is_none() || redis.topology != Some(Deployment::Endpoint),
            "{at}",
            "the URL names Sentinels, which are no endpoint; remove it"
        );
        return Ok(());
    }
    match redis.topology {
        Some(Deployment::Cluster) => {
            require!(redis.shards > 1, "{at}", "a cluster has several shards; set `redis.shards`");
        }
        Some(Deployment::Sentinel | Deployment::Endpoint) => {
            require!(redis.shards == 1, "{at}", "it has one shard; remove `redis.shards`");
        }
        None => {}
    }
    for name in SENTINEL_SETTINGS {
        let Some(value) = redis.config.get(name) else { continue };
        let (applies, needs) = match name {
            DOWN_AFTER => (redis.has_standby(), "`sentinel` or `endpoint`"),
            _ => (redis.topology == Some(Deployment::Sentinel), "`sentinel`"),
        };
        require!(applies, "redis.config.{name}", "it needs a `redis.topology` of {needs}");
        let path = format!("redis.config.{name}");
        within(&path, value.parse().unwrap_or(u64::MAX), 1..=limits::DURATION.as_secs() * 1000)?;
    }
    Ok(())
}

fn apps(apps: &Apps) -> Checked {
    within("apps.instances", apps.instances, 1..=limits::APPS)?;
    within("apps.connections", apps.connections, 1..=limits::CONNECTIONS)?;
    let per_node = apps.instances * apps.connections;
    require!(
        per_node <= limits::CONNECTIONS,
        "apps.connections",
        "{per_node} connections to each node, from all instances, are over the limit of {}",
        limits::CONNECTIONS
    );
    lasts("apps.timeout", apps.timeout.0)?;
    require!(
        apps.connect != Connect::PerRequest || apps.pipeline == Depth(1),
        "apps.pipeline",
        "under `connect: per_request`, no two requests share a connection; make it 1"
    );
    require!(
        apps.when_down != WhenDown::Queue || !apps.pool_timeout.0.is_zero(),
        "apps.when_down",
        "commands queue for `pool_timeout`, which is 0; raise that"
    );
    within("apps.handshake", apps.handshake, 0..=limits::HANDSHAKE)?;
    apps.refresh.period().map_or(Ok(()), |time| lasts("apps.refresh.every", time))?;
    if let Some(most) = apps.retry.max_backoff {
        require!(
            most >= apps.retry.backoff,
            "apps.retry.max_backoff",
            "it is {most:?}, as written or by the default of `client`, and so less than `backoff`; raise it"
        );
    }
    apps.http_timeout.map_or(Ok(()), |time| lasts("apps.http_timeout", time))?;
    within("apps.retry.attempts", apps.retry.attempts, 1..=limits::ATTEMPTS)?;
    within("apps.workers", apps.workers.unwrap_or(1), 1..=u32::MAX)
}

fn origin(origin: &Origin) -> Checked {
    within("origin.connections", origin.connections, 1..=limits::CONNECTIONS)?;
    lasts("origin.timeout", origin.timeout)?;
    if let Some(url) = &origin.url {
        let url = url::Url::parse(url.reveal());
        require!(
            url.is_ok_and(|url| url.scheme() == "mysql"
                && url.has_host()
                && url.fragment().is_none()),
            "origin.url",
            "write `mysql://user:password@host[:port]/database`, and percent-encode any of `/?#%` \
             in the password"
        );
    }
    Ok(())
}
