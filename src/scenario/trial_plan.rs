//! One trial of a run, checked.

use super::{ActsOn, Change, Deployment, Fault, Group, Mitigation, Scenario, Service, Timeout};
use crate::base::text::quote;

#[derive(Clone, Debug)]
pub struct TrialPlan {
    /// The scenario with this entry's `set` and the swept value applied, and no other entry.
    pub scenario: Scenario,
    pub mitigation: Mitigation,
    /// The value of `--sweep`, as typed.
    pub swept: Option<String>,
    /// What the entry's `set` changed.
    pub changes: Vec<Change>,
}

impl TrialPlan {
    /// A real service has its own database and threads. Of the modelled apps, only the callers'
    /// patience is left, which is the sum of the two timeouts.
    pub(super) fn new(mut scenario: Scenario, mitigation: Mitigation) -> Self {
        if mitigation.service.is_some() {
            scenario.origin.iter_mut().for_each(|origin| origin.url = None);
            let apps = &mut scenario.apps;
            apps.workers = None;
            if let Some(patience) = apps.http_timeout {
                (apps.pool_timeout, apps.timeout) = (Timeout(patience / 2), Timeout(patience / 2));
            }
        }
        Self { scenario, mitigation, swept: None, changes: Vec::new() }
    }

    pub fn unmitigated(scenario: &Scenario) -> Self {
        Self::new(scenario.clone(), Mitigation::default())
    }

    /// For `hotshard lab`. Also returns the faults that only a run can play.
    pub fn for_own_tools(scenario: &Scenario) -> (Self, Vec<Fault>) {
        let service = Some(Service::Elsewhere);
        let entry = Mitigation { name: "lab".into(), service, ..Mitigation::default() };
        let mut plan = Self::new(scenario.clone(), entry);
        let needs_run = |fault: &mut Fault| {
            matches!(fault.action.needs().acts_on, ActsOn::Origin | ActsOn::Apps)
        };
        let left_out = plan.scenario.faults.extract_if(.., needs_run).collect();
        (plan, left_out)
    }

    /// Whether real clients use the servers, so that a limit or a fault of the link needs a relay.
    pub fn needs_relays(&self) -> bool {
        let limits = self.scenario.redis.limits;
        let on_link = self.scenario.fault_needs().any(|it| matches!(it.acts_on, ActsOn::Links(_)));
        self.mitigation.service.is_some()
            && (on_link || limits.ops.is_some() || limits.bandwidth.is_some())
    }

    /// Whether only the servers can tell where the commands went.
    pub fn is_counted_by_servers(&self) -> bool {
        let redis = &self.scenario.redis;
        self.mitigation.service.is_some()
            || redis.url.is_none() && redis.topology == Some(Deployment::Endpoint)
    }

    /// Whether the keys that hotshard loads and audits are those that the requests reach. A service
    /// that was running already knows neither the lab nor a prefix that is unique to the run.
    pub fn shares_keys(&self) -> bool {
        let redis = &self.scenario.redis;
        !matches!(self.mitigation.service, Some(Service::Url(_)))
            || redis.url.is_some() && (redis.prefix.is_some() || redis.read_only)
    }

    /// What the user should know of a real service.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let name = quote(&self.mitigation.name);
        let apart = (!self.shares_keys()).then(|| match self.scenario.redis.url {
            None => {
                format!("{name} does not use the lab. To see its Redis too, give that with --url")
            }
            Some(_) => format!(
                "{name} will not find hotshard's keys, unless it puts `redis.prefix` before its \
                 own. To load none, set `redis.read_only`"
            ),
        });
        let is_running = matches!(self.mitigation.service, Some(Service::Url(_)));
        let writes = self.scenario.keys.iter().any(|group| group.route(true).is_some());
        let changes = (is_running && writes).then(|| {
            format!("{name} is sent the writes in `keys.http`, which change its own data")
        });
        let is_blind = |group: &&Group| {
            let mut routes = [false, true].into_iter().filter_map(|write| group.route(write));
            self.mitigation.service.is_some()
                && group.count > 1
                && routes.any(|it| !it.path.has_id())
        };
        let blind = self.scenario.keys.iter().find(is_blind).map(|group| {
            format!(
                "a route of {} has no `$id`, so all its keys are one request",
                quote(&group.name)
            )
        });
        [apart, changes, blind].into_iter().flatten()
    }
}
