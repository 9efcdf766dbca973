//! Each node's demand from its own counts, where hotshard does not route the commands.

use std::time::Duration;

use super::measurements::Measurements;
use crate::base::add_each;
use crate::base::runtime::CachedInstant;
use crate::client::Traffic;
use crate::engine::Collected;
use crate::target::by_node;

impl Measurements {
    pub(super) fn count_by_servers(&mut self) {
        self.logs.iter_mut().for_each(|(_, log)| log.idle_until(self.start));
        let between = |from: CachedInstant, to: CachedInstant| {
            by_node(self.logs.iter().map(|(id, log)| {
                let (mut traffic, node) = (log.traffic(from, to), self.context.cluster.node(*id));
                traffic.demand += traffic.connections * node.connection_demand();
                (*id, traffic)
            }))
        };
        let at = |time_s: f64| self.start + Duration::from_secs_f64(time_s);
        let of = |all: &[Traffic], count: fn(&Traffic) -> u64| all.iter().map(count).collect();
        let Collected { intervals, phases, total } = &mut self.collected;
        for interval in intervals {
            let traffic = between(at(interval.start_s), at(interval.end_s()));
            interval.demand = of(&traffic, |it| it.demand);
            interval.commands = of(&traffic, |it| it.commands);
            interval.bytes = of(&traffic, |it| it.bytes);
            interval.connections = of(&traffic, |it| it.connections);
        }
        total.traffic.clear();
        let last = phases.len().saturating_sub(1);
        for (index, phase) in phases.iter_mut().enumerate() {
            let (start, end) = (at(phase.start_s), at(phase.start_s + phase.duration_s));
            phase.demand = of(&between(start, end), |it| it.demand);
            if !phase.warmup {
                // The backlog that drains after the last phase counts in the totals only.
                let traffic =
                    between(start, if index == last { CachedInstant::NEVER } else { end });
                add_each(&mut total.traffic, &traffic, |sum, part| *sum += *part);
            }
        }
    }
}
