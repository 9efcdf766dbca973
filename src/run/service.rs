//! A real service's part in a run.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::error::Error;
use crate::base::Secret;
use crate::report::file_stem;
use crate::scenario::{Plan, Service};
use crate::service::{self, Copies, Headers, Log, Site};
use crate::target::Target;

pub(super) struct Services {
    headers: Headers,
    folder: PathBuf,
    /// By name, each opened when its first copy starts.
    logs: HashMap<String, OnceCell<Log>>,
}

impl Services {
    pub fn new(plan: &Plan, headers: &Headers, folder: &Path) -> Self {
        let names = plan.trials.iter().map(|trial| trial.mitigation.name.clone());
        let logs = names.map(|name| (name, OnceCell::new())).collect();
        Self { headers: headers.clone(), folder: folder.into(), logs }
    }

    /// Makes sure that each service that should be running takes a connection.
    pub async fn check(&self, plan: &Plan, allow_remote: bool) -> Result<(), service::Error> {
        for trial in &plan.trials {
            if let Some(Service::Url(url)) = &trial.mitigation.service {
                Site::find(url, &self.headers, allow_remote).await?;
            }
        }
        Ok(())
    }

    /// Where the trial's requests go, and the copies if they had to be started. Modelled apps have
    /// neither.
    pub async fn open<'a>(
        &'a self,
        target: &Target<'a>,
        allow_remote: bool,
    ) -> Result<(Vec<Site>, Option<Copies<'a>>), Error> {
        let entry = &target.plan.mitigation;
        let command = match &entry.service {
            Some(Service::Command(command)) => command,
            Some(Service::Url(url)) => {
                return Ok((vec![Site::find(url, &self.headers, allow_remote).await?], None));
            }
            Some(Service::Elsewhere) | None => return Ok((Vec::new(), None)),
        };
        let log = match self.logs[&entry.name].get() {
            Some(log) => log,
            None => {
                let log = Log::create(&self.folder, &file_stem(&entry.name))?;
                self.logs[&entry.name].get_or_init(|| log)
            }
        };
        let count = target.plan.scenario.apps.instances;
        let copies = Copies::start(command, count, target.environment(), log)?;
        let connector = target.cluster.connector();
        let password = connector.url_of(connector.seed().clone()).password;
        let secrets =
            Vec::from_iter(password.iter().map(Secret::reveal).chain(self.headers.secrets()));
        let addresses = copies.ready(&entry.name, &secrets).await?;
        let sites = addresses.into_iter().map(|address| Site::local(address, &self.headers));
        Ok((sites.collect(), Some(copies)))
    }
}
