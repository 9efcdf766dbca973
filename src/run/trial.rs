//! The life of one trial: open the servers, preload, measure, audit, clean up.

use super::barrier::{Barrier, Step};
use super::clean_up::CleanUp;
use super::error::Error;
use super::event::{Event, Observer};
use super::measurements::Measurements;
use super::prepared::PreparedTrial;
use super::{Runner, result};
use crate::engine::{AuditScope, audit};
use crate::results::{Trial, Warning};
use crate::scenario::{NodeRef, Promotion, TrialPlan};
use crate::target::Target;

/// What was measured of a trial, and what went wrong. There can be both.
#[derive(Debug)]
pub struct TrialOutcome {
    pub trial: Option<Trial>,
    pub error: Option<Error>,
}

impl Runner {
    /// Runs and judges one trial, and leaves none of its keys or processes behind.
    ///
    /// Before it waits for servers of the user's, it gives `save_early` the trial so far.
    pub async fn run_trial(
        &self,
        plan: &TrialPlan,
        observer: Observer<'_>,
        save_early: &dyn Fn(Trial),
    ) -> TrialOutcome {
        observer(Event::Preparing);
        let target = match self.unless_interrupted(Target::open(&self.settings, plan)).await {
            Ok(target) => target,
            Err(error) => return TrialOutcome { trial: None, error: Some(error) },
        };
        let acknowledge = async {
            self.interrupt.raised().await;
            observer(Event::Stopping(target.writes_to_users_server().then_some(&target.prefix)));
            std::future::pending::<!>().await
        };
        tokio::select! {
            biased;
            never = acknowledge => never,
            outcome = Box::pin(self.run_on(&target, observer, save_early)) => outcome,
            never = target.follow() => never,
        }
    }

    async fn run_on(
        &self,
        target: &Target<'_>,
        observer: Observer<'_>,
        save_early: &dyn Fn(Trial),
    ) -> TrialOutcome {
        let barrier = self.settings.slice.map(|slice| Barrier {
            target,
            slice,
            trial: self.trials_run.get(),
        });
        let barrier = barrier.as_ref();
        let clean_up = CleanUp::new(target, observer);
        let (mut measurements, mut audited) = (None, None);
        let measure = async {
            let prepared = self
                .unless_interrupted(Box::pin(PreparedTrial::new(self, target, barrier)))
                .await?;
            let (measured, cut_short) = prepared.measure(observer).await;
            let measured = measurements.insert(measured);
            if target.waits_on_users_servers() {
                save_early(result::build(target, measured, None, self.warnings.clone()));
                observer(Event::Saved);
            }
            cut_short.map_or(Ok(()), Err)?;
            self.pass(&clean_up, barrier, Step::Ended).await?;
            let scope = self.audit_scope(target, measured);
            let audit = async || audit(&target.batch, &measured.context, &scope).await;
            audited =
                Some(self.unless_interrupted(clean_up.retry("show what it holds", audit)).await?);
            self.pass(&clean_up, barrier, Step::Audited).await
        };
        let stopped = measure.await.err();
        self.trials_run.update(|trials| trials + 1);

        let close_origin = async {
            let origin = measurements.as_ref()?.context.origin.as_ref()?;
            clean_up.wait_for("the database to drop hotshard's tables", origin.close()).await.err()
        };
        let (removed, tables_left) = tokio::join!(
            self.remove_keys(target, &clean_up, barrier, stopped.is_none()),
            close_origin
        );
        let keys_left = removed.err().map(|failure| Warning::KeysLeft {
            prefix: target.prefix.clone(),
            reason: failure.to_string(),
        });
        let warnings = self.warnings.iter().chain(&keys_left).cloned().collect();
        let trial =
            measurements.map(|measured| result::build(target, &measured, audited, warnings));
        let left = keys_left
            .map(Error::KeysLeft)
            .into_iter()
            .chain(tables_left.map(Error::from))
            .reduce(Error::and);
        let interrupted =
            (left.is_some() && self.interrupt.is_raised()).then_some(Error::Interrupted);
        TrialOutcome {
            trial,
            error: stopped.or(interrupted).into_iter().chain(left).reduce(Error::and),
        }
    }

    fn audit_scope(&self, target: &Target<'_>, measured: &Measurements) -> AuditScope {
        AuditScope {
            is_first_slice: self.settings.leads(),
            purchase: target.plan.mitigation.purchase,
            may_have_lost_writes: may_have_lost_writes(target, measured),
            writes_elsewhere: if target.plan.shares_keys() {
                0
            } else {
                measured.output.service_writes
            },
            has_service_writes: measured.output.service_writes > 0,
            dead: measured.injected.iter().flat_map(|it| it.left_dead.clone()).collect(),
        }
    }

    /// Slices that are still `in_step` leave together, so none removes the next trial's keys.
    async fn remove_keys(
        &self,
        target: &Target<'_>,
        clean_up: &CleanUp<'_>,
        barrier: Option<&Barrier<'_>>,
        in_step: bool,
    ) -> Result<(), Error> {
        if target.writes_to_users_server() {
            clean_up.retry("remove hotshard's keys", async || target.clear().await).await?;
        }
        match self.pass(clean_up, barrier.filter(|_| in_step), Step::Cleared).await {
            Ok(()) | Err(Error::Interrupted) => {}
            Err(error) => return Err(error),
        }
        match barrier.filter(|_| self.settings.leads()) {
            Some(barrier) => Ok(barrier.remove().await?),
            None => Ok(()),
        }
    }

    async fn pass(
        &self,
        clean_up: &CleanUp<'_>,
        barrier: Option<&Barrier<'_>>,
        step: Step,
    ) -> Result<(), Error> {
        let Some(barrier) = barrier else { return Ok(()) };
        let passed =
            clean_up.wait_for("word from the other slices, through the server", barrier.pass(step));
        self.unless_interrupted(passed).await
    }
}

/// Whether a primary was emptied or replaced, keys were evicted, or a read found a key gone.
fn may_have_lost_writes(target: &Target<'_>, measured: &Measurements) -> bool {
    let scenario = &target.plan.scenario;
    let by_fault = scenario.fault_needs().any(|needs| {
        let on_replica = matches!(needs.acts_on.nodes(), Some((NodeRef::HotReplica, _)));
        needs.empties && !on_replica || needs.promotion == Promotion::AtOnce
    });
    let end = measured.start + scenario.duration();
    measured.logs.iter().any(|(_, log)| log.may_have_evicted(end))
        || by_fault
        || target.cluster.primaries().iter().any(|node| !node.was_primary)
        || !measured.promotions.unplanned(scenario, measured.start).is_empty()
        || measured.collected.phases.iter().any(|phase| phase.stats.lost > 0)
}
