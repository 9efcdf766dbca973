//! After a trial: what Redis really holds, against what callers were told.

mod copies;
mod numbers;
mod strings;

use std::time::Duration;

use copies::LiveCopies;
use numbers::{Balances, keys_of};

use super::context::WorkerContext;
use crate::client::{self, Batch, NodeId};
use crate::results::{Counters, Stock, Unauditable, Warning};
use crate::scenario::{Kind, Purchase};

/// A string that could expire within this time, or while its write was under way, is left out.
const AUDIT_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default)]
pub struct Audit {
    pub stock: Option<Stock>,
    pub counters: Option<Counters>,
    pub lost_values: u64,
    pub warnings: Vec<Warning>,
}

/// What the audit must know of a trial, beyond its ledger.
#[derive(Clone, Debug)]
pub struct AuditScope {
    /// In a sliced run only the first slice reads the counters, and it reads all of them.
    pub is_first_slice: bool,
    pub purchase: Purchase,
    /// The nodes that faults have left dead.
    pub dead: Vec<NodeId>,
    /// Whether something happened that can lose a write. If not, no string is read.
    pub may_have_lost_writes: bool,
    /// Whether a real service acknowledged writes, which it may never have made.
    pub has_service_writes: bool,
    /// The writes of a service that keeps them elsewhere than in hotshard's keys.
    pub writes_elsewhere: u64,
}

pub async fn audit(
    batch: &Batch,
    context: &WorkerContext,
    scope: &AuditScope,
) -> Result<Audit, client::Error> {
    let keyspace = &*context.encoder.keyspace;
    let ledger = &context.ledger;
    if let writes @ 1.. = scope.writes_elsewhere {
        let warnings = vec![Warning::Unaudited { writes, why: Unauditable::OtherKeys }];
        return Ok(Audit { warnings, ..Audit::default() });
    }
    if context.scenario.redis.read_only {
        return Ok(Audit::default());
    }
    let copies = LiveCopies::find(batch, &scope.dead).await?;

    let mut numbers: Vec<_> = keys_of(keyspace, Kind::Stock).collect();
    let accounts = ledger.accounts();
    if !context.sliced {
        numbers.extend(accounts.iter().filter(|&&key| keyspace.group(key).kind == Kind::Counter));
    } else if scope.is_first_slice {
        numbers.extend(keys_of(keyspace, Kind::Counter));
    }
    numbers.retain(|&key| copies.has(key));
    let balances = Balances::read(&copies, keyspace, &numbers).await?;
    let dead_accounts = accounts.iter().filter(|&&key| !copies.has(key));
    let dead_writes: u64 =
        dead_accounts.map(|&key| ledger.with_account(key, |it| it.confirmed)).sum();

    // Of a string's writes only the last can be lost, so each key counts once.
    let apps = &context.scenario.apps;
    let margin = AUDIT_TIME + context.scenario.patience() * apps.retry.attempts;
    let strings = if scope.may_have_lost_writes || scope.has_service_writes {
        ledger.lasting_strings(margin)
    } else {
        Vec::new()
    };
    let (strings, dead_strings): (Vec<_>, Vec<_>) =
        strings.into_iter().partition(|&key| copies.has(key));

    let custom = ledger.custom_writes();
    let in_doubt = if scope.may_have_lost_writes { custom.acknowledged } else { custom.repeated };
    let unaudited = [
        (dead_writes + dead_strings.len() as u64, Unauditable::NoLiveCopy),
        (in_doubt, Unauditable::Custom),
    ];
    Ok(Audit {
        stock: balances.stock(context, &copies, scope.purchase),
        counters: balances.counters(context, &copies),
        lost_values: strings::lost(&copies, context, &strings).await?,
        warnings: (unaudited.into_iter().filter(|&(writes, _)| writes > 0))
            .map(|(writes, why)| Warning::Unaudited { writes, why })
            .collect(),
    })
}
