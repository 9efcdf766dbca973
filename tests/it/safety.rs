//! hotshard harms no server, leaks no secret and loses no result.

mod evictions;
mod files;
mod keys;
mod other_servers;
mod random_scenarios;
mod shared_scenarios;
mod signals;
mod slow_monitor;

const IDLE: &str = "keys: {pattern: 'k:$id', count: 100}\nphases: [{duration: 200ms, rate: 100}]";
const LONG: &str = "keys: {pattern: 'k:$id', count: 100}\nphases: [{duration: 1m, rate: 100}]";
