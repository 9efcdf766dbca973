//! One address in front of a primary and its replicas, with what a managed service does behind it:
//! it replaces a primary that stays silent, and makes every other node follow the present one.

use std::time::Duration;

use futures_util::future::join_all;
use redis::cmd;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::node::{HOST, LabNode};
use super::relay::Relay;
use super::{Error, Lab, wait};
use crate::base::Address;
use crate::client::Cluster;
use crate::scenario::DOWN_AFTER;

/// Sentinel's default.
const USUAL_DOWN_AFTER: Duration = Duration::from_secs(30);
const CHECK_EVERY: Duration = Duration::from_millis(50);
const LONGEST_CHECK: Duration = Duration::from_secs(1);

pub(super) struct Endpoint {
    pub relay: Relay,
    /// An index into the lab's nodes. It is held through a promotion.
    primary: Mutex<usize>,
}

impl Endpoint {
    pub fn new(primary: &LabNode) -> Result<Self, Error> {
        let relay = Relay::start(primary.port()).map_err(Error::io("open the endpoint"))?;
        Ok(Self { relay, primary: Mutex::new(0) })
    }
}

impl Lab {
    /// Keeps the nodes behind an endpoint in order, for as long as it is polled.
    pub async fn supervise(&self, cluster: &Cluster) -> ! {
        let Some(endpoint) = &self.endpoint else { std::future::pending::<!>().await };
        let given = self.setting(DOWN_AFTER).and_then(|ms| ms.parse().ok());
        let down_after = given.map_or(USUAL_DOWN_AFTER, Duration::from_millis);
        let patience = LONGEST_CHECK.min(down_after / 2);
        let mut heard = Instant::now();
        loop {
            sleep(CHECK_EVERY).await;
            let mut primary = endpoint.primary.lock().await;
            let ask = async |node: &LabNode| timeout(patience, node.admin.role()).await.ok()?.ok();
            let roles = join_all(self.nodes.iter().map(ask)).await;
            let replicas = roles.iter().enumerate().filter_map(|(index, role)| {
                Some((role.as_ref()?.as_ref()?.offset, std::cmp::Reverse(index)))
            });
            match (&roles[*primary], replicas.max()) {
                (Some(_), _) => heard = Instant::now(),
                (None, Some((_, freshest))) if heard.elapsed() > down_after => {
                    *primary = freshest.0;
                    heard = Instant::now();
                }
                (None, _) => continue,
            }
            for (index, (node, role)) in self.nodes.iter().zip(roles).enumerate() {
                let wanted = (index != *primary).then(|| self.nodes[*primary].port());
                if role.is_some_and(|role| role.map(|it| it.primary_port) != wanted) {
                    // A node that falls silent just now is put right when it answers again.
                    let _ = timeout(patience, follow(node, wanted)).await;
                }
            }
            self.lead_to(endpoint, *primary, cluster);
        }
    }

    /// The primary's connections stay open, and find it a replica. If it can, it first hands over
    /// all its writes.
    pub(super) async fn fail_over_endpoint(
        &self,
        endpoint: &Endpoint,
        to: &Address,
        is_silent: bool,
        cluster: &Cluster,
    ) -> Result<(), Error> {
        let mut primary = endpoint.primary.lock().await;
        let index = self.index_of(to);
        let (former, next) = (&self.nodes[*primary], &self.nodes[index]);
        if is_silent {
            follow(next, None).await?;
        } else {
            let hand_over = cmd("FAILOVER").arg(("TO", HOST, next.port())).to_owned();
            let has_begun = || async { Ok(former.ask::<()>(&hand_over).await.is_ok()) };
            wait::until("a replica that is fit to be promoted", has_begun).await?;
            let leads = || async { Ok(next.explain(next.admin.role()).await?.is_none()) };
            wait::until("a promotion", leads).await?;
        }
        *primary = index;
        self.lead_to(endpoint, index, cluster);
        Ok(())
    }

    pub(super) fn lead_to(&self, endpoint: &Endpoint, primary: usize, cluster: &Cluster) {
        let mut members = self.addresses();
        members.swap(0, primary);
        cluster.serve_from(&members);
        endpoint.relay.lead_to(self.nodes[primary].port(), cluster.primaries().pop());
    }
}

/// Makes `node` a replica of the one on this port, or else a primary.
async fn follow(node: &LabNode, primary: Option<u16>) -> Result<(), Error> {
    let mut command = cmd("REPLICAOF");
    match primary {
        Some(port) => command.arg((HOST, port)),
        None => command.arg(("NO", "ONE")),
    };
    node.ask(&command).await
}
