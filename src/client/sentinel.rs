//! Asks Sentinels which server is the primary.

use std::collections::HashMap;
use std::sync::Arc;

use redis::cmd;

use super::{Connector, Error, Node};
use crate::base::Address;

type Fields = HashMap<String, String>;

pub(super) struct Sentinels {
    /// The one that answered comes first.
    pub nodes: Vec<Node>,
    /// Their name for the primary.
    pub name: String,
}

impl Sentinels {
    /// Those that the URL names. A plain URL has no name for the primary, so its Sentinel must
    /// watch only one.
    pub async fn find(connector: &Connector) -> Result<Self, Error> {
        let url = connector.url();
        let mut first_error = None;
        for asked in url.addresses() {
            let (connector, names) = match primaries(connector, asked).await {
                Ok(answer) => answer,
                Err(error @ Error::Remote { .. }) => return Err(error),
                Err(error) => {
                    first_error.get_or_insert(error);
                    continue;
                }
            };
            let name = match (&url.sentinel, &names[..]) {
                (Some(wanted), _) if names.contains(&wanted.name) => wanted.name.clone(),
                (None, [only]) => only.clone(),
                _ => return Err(Error::WhichPrimary { address: asked.clone(), names }),
            };
            let addresses = [asked].into_iter().chain(url.addresses().filter(|&it| it != asked));
            let nodes =
                addresses.map(|it| Node::new(connector.clone(), it.clone(), <_>::default()));
            return Ok(Self { nodes: nodes.collect(), name });
        }
        Err(first_error.expect("a URL has an address"))
    }

    /// The primary as `source` sees it, and then the replicas that are up, if they are wanted.
    pub async fn members(&self, source: &Node, replicas: bool) -> Result<Vec<Address>, Error> {
        let sentinel = |question| cmd("SENTINEL").arg(question).arg(&self.name).to_owned();
        let resolve = |host: &str, port| source.connector.resolve(&source.address, host, port);
        let (host, port): (String, u16) = source.ask(&sentinel("GET-MASTER-ADDR-BY-NAME")).await?;
        let mut members = vec![resolve(&host, port)];
        if replicas {
            let all: Vec<Fields> = source.ask(&sentinel("REPLICAS")).await?;
            let up = all.iter().filter(|it| it.get("flags").is_some_and(|flags| flags == "slave"));
            let address = |it: &Fields| Some(resolve(it.get("ip")?, it.get("port")?.parse().ok()?));
            members.extend(up.filter_map(address));
        }
        Ok(members)
    }
}

/// The names of the primaries that a Sentinel watches, and the way in. The URL's login is that of
/// the servers, so a Sentinel gets it only if it asks for one.
async fn primaries(
    connector: &Connector,
    address: &Address,
) -> Result<(Arc<Connector>, Vec<String>), Error> {
    let ask = async |logs_in| {
        let connector = Arc::new(connector.for_sentinels(logs_in));
        let sentinel = Node::new(connector.clone(), address.clone(), <_>::default());
        let all: Vec<Fields> = sentinel.ask(cmd("SENTINEL").arg("MASTERS")).await?;
        Ok((connector, all.into_iter().filter_map(|mut it| it.remove("name")).collect()))
    };
    match ask(false).await {
        Err(Error::Login { .. }) => ask(true).await,
        answer => answer,
    }
}
