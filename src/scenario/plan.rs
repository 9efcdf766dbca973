//! From a scenario and the flags to the trials of a run.

use serde_json::Value;

use super::error::Problem;
use super::load::{self, Disclosure, Draft, Sweep, Traces};
use super::overrides::Overrides;
use super::{
    Aspect, Change, Error, Mitigation, Redis, Scenario, Service, Source, TrialPlan, check, limits,
};
use crate::base::distinct;
use crate::base::text::{quote, suggest};

/// The trials of a run, checked.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The file with the flags applied.
    pub scenario: Scenario,
    /// One per entry of `mitigations` that `--only` kept, times one per value of `--sweep`.
    pub trials: Vec<TrialPlan>,
    /// What the user should be told, such as settings that `--url` replaced.
    pub notes: Vec<String>,
    /// What the user must agree to before any server is reached.
    pub disclosures: Vec<Disclosure>,
}

impl Plan {
    /// Refuses all that can be known to be impossible without a server.
    pub fn new(source: &Source, overrides: &Overrides) -> Result<Self, Error> {
        if overrides.scale.is_some_and(|scale| !(scale > 0.0 && scale.is_finite())) {
            return Err(Error::new("--scale", "expected a number above 0"));
        }
        let draft = Draft::parse(source)?.with(&load::Change::from_flags(overrides)?)?;
        if overrides.sliced.is_some() && !overrides.services.is_empty() {
            return Err(Error::new("--service", "its trial cannot be sliced; leave --slice out"));
        }
        let mut planner = Planner { overrides, traces: Traces::default() };
        let mut scenario = planner.base(&draft)?;
        let kept = kept_entries(&scenario, &overrides.only)?;

        let trials = match &overrides.sweep {
            Some(sweep) => planner.swept(&draft, &Sweep::parse(sweep)?, &kept)?,
            None => planner.trials(&draft, &scenario, &scenario.redis, &kept)?,
        };
        scenario.mitigations = kept.iter().map(|&i| scenario.mitigations[i].clone()).collect();
        if let Some(scale) = overrides.scale.filter(|&scale| scale != 1.0) {
            let mut phases = trials.iter().flat_map(|trial| &trial.scenario.phases);
            if phases.all(|phase| phase.rates().next().is_none()) {
                return Err(Error::new(
                    "--scale",
                    format!("`rate: max` cannot be scaled by {scale}"),
                ));
            }
            show_scaled_phases(&mut scenario, &trials);
        }
        show_derived_defaults(&mut scenario, &trials);
        let mut notes = notes(&mut scenario, &trials);
        notes.extend(distinct(trials.iter().flat_map(TrialPlan::notes), PartialEq::eq));
        let disclosures = draft.disclosures(&scenario.redis);
        Ok(Self { scenario, trials, notes, disclosures })
    }
}

struct Planner<'a> {
    overrides: &'a Overrides,
    traces: Traces,
}

impl Planner<'_> {
    fn resolve(&mut self, draft: &Draft) -> Result<Scenario, Error> {
        let mut scenario = draft.resolve(&mut self.traces)?;
        scenario.scale(self.overrides.scale.unwrap_or(1.0));
        for flag in &self.overrides.services {
            let (name, service) = Service::parse(flag)?;
            let entry = Mitigation { name, service: Some(service), ..Mitigation::default() };
            check::check_name("", &entry.name).map_err(|why| Error::new("--service", why))?;
            if scenario.mitigations.iter().any(|other| other.name == entry.name) {
                let message = format!("another trial is named {}", quote(&entry.name));
                return Err(Error::new("--service", message + "; give this one another name"));
            }
            scenario.mitigations.push(entry);
        }
        Ok(scenario)
    }

    fn base(&mut self, draft: &Draft) -> Result<Scenario, Error> {
        let scenario = self.resolve(draft)?;
        check::scenario(&scenario, &|path| draft.has(path)).map_err(|wrong| draft.locate(wrong))?;
        Ok(scenario)
    }

    /// `base` has the swept value, and `original` does not.
    fn trials(
        &mut self,
        draft: &Draft,
        base: &Scenario,
        original: &Redis,
        kept: &[usize],
    ) -> Result<Vec<TrialPlan>, Error> {
        kept.iter().map(|&entry| self.trial(draft, base, original, entry)).collect()
    }

    fn trial(
        &mut self,
        draft: &Draft,
        base: &Scenario,
        original: &Redis,
        entry: usize,
    ) -> Result<TrialPlan, Error> {
        let name = quote(&base.mitigations[entry].name);
        let from_set =
            |error: Error| error.during(format_args!("with the `set` of the trial {name}"));
        let changes = draft.changes_of(entry).map_err(from_set)?;
        let changed = draft.clone().with(&changes).map_err(from_set)?;
        let mut scenario = base.clone();
        if !changes.is_empty() {
            scenario = self.resolve(&changed).map_err(from_set)?;
            // What the file says is in use elsewhere, even if this `set` leaves it idle.
            check::scenario(&scenario, &|path| changed.has_other_than(draft, path))
                .and_then(|()| check::same_server(&base.redis, &scenario.redis))
                .map_err(|wrong| from_set(changed.locate(wrong)))?;
        }
        let differences = differences([(draft, base), (&changed, &scenario)]);
        if scenario.redis.url.is_some() {
            scenario.redis.drop_lab(scenario.apps.client.is_some());
        }
        let trial =
            check::Trial { original, scenario: &scenario, entry, slices: self.overrides.sliced };
        check::trial(&trial, &|path| changed.has(path)).map_err(|wrong: Problem| {
            let error = changed.locate(wrong);
            match (changes.is_empty(), base.mitigations.len()) {
                (false, _) => from_set(error),
                (true, 1) => error,
                (true, _) => error.during(format_args!("in the trial {name}")),
            }
        })?;
        let mitigation = scenario.mitigations.swap_remove(entry);
        scenario.mitigations = vec![Mitigation { set: Default::default(), ..mitigation.clone() }];
        Ok(TrialPlan { changes: differences, ..TrialPlan::new(scenario, mitigation) })
    }

    fn swept(
        &mut self,
        draft: &Draft,
        sweep: &Sweep,
        kept: &[usize],
    ) -> Result<Vec<TrialPlan>, Error> {
        let refuse = |message: String| Err(Error::new("--sweep", message));
        let (original, unswept) = (draft, self.resolve(draft)?);
        let mut by_entry = vec![Vec::new(); kept.len()];
        for (typed, change) in &sweep.values {
            let at_value =
                |error: Error| error.during(format_args!("at the swept value {}", quote(typed)));
            let draft = draft.clone().with(std::slice::from_ref(change)).map_err(at_value)?;
            let base = self.base(&draft).map_err(at_value)?;
            if base.mitigations.len() != unswept.mitigations.len() {
                return refuse("it cannot add or remove entries of `mitigations`".to_owned());
            }
            check::same_server(&unswept.redis, &base.redis).map_err(|wrong| draft.locate(wrong))?;
            let trials = self.trials(&draft, &base, &unswept.redis, kept).map_err(at_value)?;
            let changes = differences([(original, &unswept), (&draft, &base)]);
            for (variants, mut trial) in by_entry.iter_mut().zip(trials) {
                trial.changes.extend(changes.iter().map(|it| Change { swept: true, ..it.clone() }));
                variants.push(TrialPlan { swept: Some(typed.clone()), ..trial });
            }
        }
        for variants in &mut by_entry {
            let first = variants[0].scenario.to_json();
            if variants[1..].iter().all(|variant| variant.scenario.to_json() == first) {
                variants.truncate(1);
                variants[0].swept = None;
                variants[0].changes.retain(|change| !change.swept);
            }
        }
        let trials = by_entry.concat();
        if trials.len() == kept.len() {
            return refuse("its values change none of the trials".to_owned());
        }
        if trials.len() > limits::TRIALS {
            return refuse(format!(
                "{} trials are over the limit of {}",
                trials.len(),
                limits::TRIALS
            ));
        }
        Ok(trials)
    }
}

/// Defaults of `apps` that only follow another change, as those of a `client` do, are left out.
fn differences([(draft, base), (changed, scenario)]: [(&Draft, &Scenario); 2]) -> Vec<Change> {
    let mut changes = scenario.changes_from(base);
    changes.retain(|Change { path, .. }| {
        !path.starts_with("apps.") || draft.has(path) || changed.has(path)
    });
    // What a setting would have been is then the new client's default, and not the scenario's.
    if base.apps.client != scenario.apps.client {
        let is_default = |it: &&mut Change| it.path.starts_with("apps.") && !draft.has(&it.path);
        let of_design = changes.iter_mut().filter(|it| it.aspect == Aspect::Design);
        of_design.filter(is_default).for_each(|change| change.from = None);
    }
    changes
}

/// In the order of the file, so that the first entry stays the "before".
fn kept_entries(scenario: &Scenario, only: &[String]) -> Result<Vec<usize>, Error> {
    let names: Vec<_> = scenario.mitigations.iter().map(|entry| &entry.name).collect();
    if let Some(unknown) = only.iter().find(|name| !names.contains(name)) {
        let message = format!("no trial is named {}; {}", quote(unknown), suggest(unknown, &names));
        return Err(Error::new("--only", message));
    }
    Ok((0..names.len()).filter(|&index| only.is_empty() || only.contains(names[index])).collect())
}

/// Rewrites each `set` of the phases as scaled, so that the stored scenario is what ran.
fn show_scaled_phases(scenario: &mut Scenario, trials: &[TrialPlan]) {
    let of_phases = |path: &str| path.split('.').next() == Some("phases");
    for entry in &mut scenario.mitigations {
        let trial = trials.iter().find(|trial| trial.mitigation.name == entry.name);
        if let Some(trial) = trial.filter(|_| entry.set.keys().any(|path| of_phases(path))) {
            let phases = trial.scenario.to_json()["phases"].take();
            entry.set.retain(|path, _| !of_phases(path));
            entry.set.insert("phases".to_owned(), phases);
        }
    }
}

/// The stored scenario spells out every setting of `apps`, which would win over the defaults that
/// an entry's `set` brings, as those of a `client`. So the entry gets them spelled out too.
fn show_derived_defaults(scenario: &mut Scenario, trials: &[TrialPlan]) {
    let base = scenario.to_json()["apps"].take();
    for trial in trials.iter().filter(|trial| trial.swept.is_none() && !trial.changes.is_empty()) {
        let entries = scenario.mitigations.iter_mut();
        let mut sets = entries.filter(|it| it.name == trial.mitigation.name).map(|it| &mut it.set);
        let (Some(set), Value::Object(mut apps)) =
            (sets.next(), trial.scenario.to_json()["apps"].take())
        else {
            continue;
        };
        // A null takes back what the scenario has, and the entry leaves idle.
        for name in base.as_object().into_iter().flat_map(|settings| settings.keys()) {
            apps.entry(name).or_insert(Value::Null);
        }
        for (name, value) in apps.into_iter().filter(|(name, value)| base[name] != *value) {
            let path = format!("apps.{name}");
            set.retain(|inner, _| !inner.starts_with(&format!("{path}.")));
            set.insert(path, value);
        }
    }
}

/// Drops what the user's own server replaces, and says so.
fn notes(scenario: &mut Scenario, trials: &[TrialPlan]) -> Vec<String> {
    let Some(url) = scenario.redis.url.clone() else { return Vec::new() };
    let mut notes = Vec::new();
    let has_client = trials.iter().any(|trial| trial.scenario.apps.client.is_some());
    let dropped = scenario.redis.drop_lab(has_client);
    if !dropped.is_empty() {
        notes
            .push(format!("{url} replaces the lab, so these do not apply: {}", dropped.join(", ")));
    }
    if scenario.mitigations.iter().any(|entry| entry.replicas.is_some()) {
        notes.push(format!("`replicas` uses those that {url} has: `per_shard` does not apply"));
    }
    if scenario.redis.read_only {
        notes.push("`read_only` reads the values that are there: no `size` applies".to_owned());
    }
    notes
}
