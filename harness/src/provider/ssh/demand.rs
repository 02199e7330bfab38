//! What a cell asks of the hosts file's machines, and whether the file can meet that.

use std::collections::BTreeMap;

use hopcheck_core::base::text::counted;
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::cluster::ClusterSpec;
use hopcheck_core::scenario::step::{Action, Method};
use hopcheck_core::yaml::{Problem, Span, Validation, require};

use super::{Host, Hosts};

pub struct Demand<'a> {
    labels: &'a BTreeMap<String, String>,
    /// The most nodes that the cell may have at one time. It locks them all at once, so that no two cells each wait
    /// for a machine that the other has.
    pub count: usize,
    needs_power: bool,
}

impl<'a> Demand<'a> {
    /// What the cluster needs to start.
    pub fn of_cluster(spec: &'a ClusterSpec) -> Self {
        Self { labels: &spec.hosts, count: spec.node_names().count(), needs_power: false }
    }

    pub fn of(cell: &'a Cell) -> Self {
        let mut demand = Self::of_cluster(&cell.scenario.cluster);
        let mut nodes = demand.count;
        for action in cell.actions() {
            match action {
                Action::Join(_) => nodes += 1,
                // Each name means one node at least.
                Action::Remove(remove) => nodes -= usize::from(!remove.nodes.is_empty() && nodes > 1),
                Action::Upgrade(upgrade) if upgrade.method == Method::Replace => {
                    demand.count = demand.count.max(nodes + 1);
                }
                Action::PowerOff(_) => demand.needs_power = true,
                _ => {}
            }
            demand.count = demand.count.max(nodes);
        }
        demand
    }

    fn has_labels(&self, host: &Host) -> bool {
        self.labels.iter().all(|(name, value)| host.labels.get(name) == Some(value))
    }

    /// The machines that the cell may take, in the file's order.
    pub fn among<'h>(&self, hosts: &'h Hosts) -> Vec<&'h Host> {
        hosts
            .machines
            .iter()
            .filter(|host| self.has_labels(host) && (host.power.is_some() || !self.needs_power))
            .collect()
    }
}

/// Refuses a cell that these machines could never run.
pub fn verify(cell: &Cell, hosts: Option<&Hosts>) -> Validation {
    let spec = &cell.scenario.cluster;
    let demand = Demand::of(cell);
    if let Some(hosts) = hosts {
        let file = hosts.path.display();
        for (name, value) in demand.labels {
            let names = hosts.machines.iter().flat_map(|host| host.labels.keys().map(String::as_str));
            let values = hosts.machines.iter().filter_map(|host| Some(host.labels.get(name)?.as_str()));
            let unknown = match values.collect::<indexmap::IndexSet<_>>() {
                values if values.contains(value.as_str()) => continue,
                values if values.is_empty() => {
                    Problem::unknown("label", name, names.collect::<indexmap::IndexSet<_>>())
                }
                values => Problem::unknown("value", value, values),
            };
            let message = format!("no machine in {file} has the label {name}={value}");
            return Err(Problem { message, ..unknown }.or_at(spec.hosts.span));
        }
        let fitting = hosts.machines.iter().filter(|host| demand.has_labels(host)).count();
        let which = if demand.labels.is_empty() { "" } else { " with its labels" };
        let problem =
            format!("{} needs {} at once, and {file} has {fitting}{which}", cell.id, counted(demand.count, "machine"));
        let fix = "list more machines; each `join` takes one, and so does `method: replace`";
        require(fitting >= demand.count, spec.span, &problem, fix)?;
    }
    let Some(span) = first_power_off(cell) else { return Ok(()) };
    require(
        hosts.is_some_and(|hosts| demand.among(hosts).len() >= demand.count),
        span,
        "hopcheck could not switch a machine on again over SSH",
        &format!(
            "give --hosts a file in which {} have `power: {{off, on}}`, or use `reboot`",
            counted(demand.count, "machine")
        ),
    )
}

fn first_power_off(cell: &Cell) -> Option<Span> {
    let steps = cell.scenario.steps.iter().filter(|step| cell.is(step.when.as_ref()));
    let mut with_faults = steps.flat_map(|step| [step].into_iter().chain(step.faults.iter()));
    with_faults
        .find(|step| cell.is(step.when.as_ref()) && matches!(step.action, Action::PowerOff(_)))
        .map(|step| step.span)
}
