//! The lab's three Sentinels.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::try_join_all;
use redis::{Cmd, cmd};

use super::config::{Config, PRIMARY_NAME, Start};
use super::node::LabNode;
use super::{Error, Lab, wait};
use crate::client;

const SENTINELS: usize = 3;

/// Returns once each knows the others and every replica. The first of `nodes` is the primary.
pub(super) async fn start(
    config: &Arc<Config>,
    folder: &Path,
    nodes: &[LabNode],
) -> Result<Vec<LabNode>, Error> {
    let start = Start::Sentinel { primary: nodes[0].announced_port() };
    let launch = |_| LabNode::launch(config, folder, start);
    let sentinels = try_join_all((0..SENTINELS).map(launch)).await?;
    for sentinel in &sentinels {
        let knows_all = || async {
            let knows = async |what, flags: &str, count| {
                let all: Vec<HashMap<String, String>> = sentinel.ask(&command(what)).await?;
                let up = all.iter().filter(|it| it.get("flags").is_some_and(|it| it == flags));
                Ok::<_, Error>(up.count() == count)
            };
            Ok(knows("SENTINELS", "sentinel", SENTINELS - 1).await?
                && knows("REPLICAS", "slave", nodes.len() - 1).await?)
        };
        wait::until("the Sentinels to meet", knows_all).await?;
    }
    Ok(sentinels)
}

fn command(subcommand: &str) -> Cmd {
    cmd("SENTINEL").arg(subcommand).arg(PRIMARY_NAME).to_owned()
}

impl Lab {
    /// Has a Sentinel promote the replica that it thinks best, as soon as it has one.
    pub(super) async fn fail_over_by_sentinel(&self) -> Result<(), Error> {
        let sentinel = &self.sentinels[0];
        let primary =
            || async { sentinel.ask::<Vec<String>>(&command("GET-MASTER-ADDR-BY-NAME")).await };
        let former = primary().await?;
        let has_begun = || async {
            match sentinel.ask::<()>(&command("FAILOVER")).await {
                Err(Error::Command(client::Error::Refused { .. })) => {
                    Ok(primary().await? != former)
                }
                begun => begun.map(|()| true),
            }
        };
        wait::until("a replica that is fit to be promoted", has_begun).await?;
        wait::until("a promotion", || async { Ok(primary().await? != former) }).await
    }
}
