//! The loaded lab alone, for the user's own tools.

use std::future::pending;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::broadcast;
use tokio::time::sleep;

use super::error::Error;
use crate::base::os::Interrupt;
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{Cluster, Traffic};
use crate::scenario::{Fault, TrialPlan};
use crate::target::fault::{self, FaultContext};
use crate::target::{Budget, Forecast, Readings, RunSettings, Target, preflight};

/// The nodes' load is shown this often.
const PERIOD: Duration = Duration::from_secs(1);

pub enum LabEvent<'a> {
    /// With how to connect.
    Ready(&'a [(&'static str, String)]),
    /// What each node took in the last second.
    Load(&'a Cluster, &'a [Traffic]),
    Fault(&'a Fault),
    /// With the fault's label and the reason.
    FaultFailed(&'a str, &'a str),
}

/// Runs until a signal. Once `go` is done, the first of the plan's faults begins at once, and the
/// others keep their distance from it.
pub async fn lab(
    plan: &TrialPlan,
    server: Option<PathBuf>,
    go: impl Future<Output = ()>,
    observer: impl Fn(LabEvent<'_>),
) -> Result<(), Error> {
    let interrupt = Interrupt::listen().map_err(Error::Signals)?;
    let settings = RunSettings { server, ..RunSettings::default() };
    let serve = async {
        preflight::check(&settings, plan).await?;
        let target = Target::open(&settings, plan).await?;
        let lab = target.lab.as_ref().expect("the plan has no URL");
        let restarts = broadcast::Sender::new(1);
        let context = FaultContext::new(&target, Forecast::new(plan).workload.hottest(), &restarts);
        target.load(&Budget::default()).await?;
        fault::prepare(&plan.scenario.faults, &context).await?;
        target.start_ttls(CachedInstant::now()).await?;
        if let Some(share) = plan.scenario.redis.limits.cpu {
            lab.limit_cpu(share, None)?;
        }
        let readings = Readings::open(&target, &Budget::default()).await;
        observer(LabEvent::Ready(&target.environment()));

        let show_load = async {
            loop {
                tokio::join!(sleep(PERIOD), readings.take());
                observer(LabEvent::Load(&target.cluster, &readings.latest_traffic(PERIOD)));
                if let Some(error) = lab.crashed() {
                    return Err(error.into());
                }
            }
        };
        tokio::select! {
            crashed = show_load => crashed,
            never = target.follow() => never,
            never = play(&plan.scenario.faults, &context, go, &observer) => never,
        }
    };
    interrupt.unless_raised(Box::pin(serve)).await.unwrap_or(Ok(()))
}

async fn play(
    faults: &[Fault],
    context: &FaultContext<'_>,
    go: impl Future<Output = ()>,
    observer: &impl Fn(LabEvent<'_>),
) -> ! {
    go.await;
    let start = CachedInstant::now();
    let first = faults.iter().map(|fault| fault.at).min().unwrap_or_default();
    let play = async |(number, fault): (usize, &Fault)| {
        clock::sleep_until(start + (fault.at - first)).await;
        observer(LabEvent::Fault(fault));
        let injected = fault::run_one(number, fault, context).await;
        injected
            .failure
            .iter()
            .for_each(|why| observer(LabEvent::FaultFailed(&injected.label, why)));
    };
    futures_util::future::join_all(faults.iter().enumerate().map(play)).await;
    pending().await
}
