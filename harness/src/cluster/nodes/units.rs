//! Starting and stopping one systemd unit.

use hopcheck_core::check::{self, Answer};
use hopcheck_core::history::{Done, Position, Source, State, Stop};
use hopcheck_core::yaml::Spanned;

use super::Nodes;
use crate::distro::Member;

impl Nodes<'_> {
    /// Those of these nodes that have the unit or run the component, servers first, each with the unit's name there.
    pub async fn holders_of(&self, name: &str, nodes: &[Spanned<String>]) -> Done<Vec<(Member, String)>> {
        let mut holders = Vec::new();
        for member in self.select(nodes)? {
            let (unit, is_own) = self.session.history().read(|state| {
                let node = &state.nodes[member.name()];
                (node.unit_for(name).to_owned(), node.own_units.iter().any(|own| own == node.unit_for(name)))
            });
            if is_own || member.node.output(&["systemctl", "cat", "--", &unit]).await?.code == 0 {
                if !is_own {
                    member.node.will_control(&unit).await?;
                }
                holders.push((member, unit));
            } else if nodes.iter().any(|named| named.value == member.name()) {
                return Err(Stop::failed(format!("{} has no unit {unit}", member.name())));
            }
        }
        if holders.is_empty() { Err(Stop::failed(format!("no node has a unit {name}"))) } else { Ok(holders) }
    }

    /// Does to the unit what `verb` says, which is `start`, `stop` or `restart`.
    pub async fn control_unit(&self, member: &Member, verb: &str, unit: &str, wait: bool) -> Done {
        let node = &member.node;
        self.session.waiter.doing(format!("{unit} on {} had not stopped", node.name));
        let systemctl = async |arguments: &[&str]| {
            // A unit that systemd refuses to start or stop is a finding.
            node.run(&[&["systemctl"], arguments, &["--", unit]].concat()).await.map(drop).map_err(Stop::of_command)
        };
        if !wait {
            return systemctl(&[verb, "--no-block"]).await;
        }
        if verb != "start" {
            systemctl(&["stop"]).await?;
        }
        let read = |state: &State| {
            let record = state.nodes[member.name()].units.get(unit);
            (state.position, record.is_some_and(|record| record.is_running()))
        };
        let (since, is_running) = self.session.look(&[Source::Nodes], read).await;
        if verb == "stop" || is_running {
            return Ok(());
        }
        systemctl(&["start", "--no-block"]).await?;
        self.await_unit(member, unit, since).await
    }

    /// Waits until the unit has started after `since`. One that serves the API must also answer.
    pub(super) async fn await_unit(&self, member: &Member, unit: &str, since: Position) -> Done {
        let serves_api = self.distro.layout(member.role).api_unit == Some(unit);
        let is_up = |state: &State| {
            let node = &state.nodes[member.name()];
            if let Err(unknown) = check::unit::are_seen(node) {
                return unknown;
            }
            check::unit::all_running(state, member.name(), &[unit], since).and_then(|| {
                if node.units[unit].started < Some(since) {
                    Answer::pending(format!("{unit} on {} had not started again", member.name()))
                } else if serves_api {
                    self.has_finished_starting(state, member, since)
                } else {
                    Answer::met("")
                }
            })
        };
        self.session.until_recorded(is_up).await?;
        if serves_api { self.await_api(member, &[unit], since).await } else { Ok(()) }
    }
}
