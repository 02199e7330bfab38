//! Breaking nodes on purpose, seeing that it took, and undoing it.

use futures::future::try_join_all;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Record, Source, Stop};

use super::Nodes;
use crate::distro::{Member, Started};
use crate::machine::{Script, script};

const SIGNAL: Script = script!("signal-unit.sh");
const KNOCK: &str = include_str!("../../../node/knock.py");

#[derive(Clone)]
pub struct Fault {
    pub member: Member,
    pub kind: FaultKind,
}

#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum FaultKind {
    Killed {
        unit: String,
        stays_down: bool,
    },
    Paused {
        unit: String,
    },
    Rebooted,
    Off,
    /// The member is cut off from the nodes of these names.
    CutOff(Vec<String>),
}

impl FaultKind {
    /// Whether it lasts until it is undone. A unit that is only killed comes back by itself.
    pub(super) fn is_lasting(&self) -> bool {
        !matches!(self, Self::Killed { stays_down: false, .. })
    }
}

impl Fault {
    pub fn is(&self, other: &Self) -> bool {
        self.member.number == other.member.number && self.kind == other.kind
    }

    pub(super) fn record(&self, undone: bool) -> Record {
        let what = match &self.kind {
            FaultKind::Killed { unit, .. } => format!("{unit} killed"),
            FaultKind::Paused { unit } => format!("{unit} paused"),
            FaultKind::Rebooted => "rebooted".into(),
            FaultKind::Off => "powered off".into(),
            FaultKind::CutOff(peers) => format!("cut off from {}", peers.join(", ")),
        };
        Record::Fault {
            node: self.member.name().into(),
            what,
            is_outage: matches!(self.kind, FaultKind::Rebooted | FaultKind::Off),
            undone,
        }
    }
}

impl Nodes<'_> {
    /// Returns once the fault has taken. A reboot is over by then, and so is the kill of a unit that comes back.
    pub async fn inject(&self, fault: &Fault) -> Done {
        let Fault { member, kind } = fault;
        self.session.waiter.doing(format!("the fault on {} had not taken", member.name()));
        if matches!(kind, FaultKind::Rebooted | FaultKind::Off) {
            // What the node has not yet written to its disk is lost with its power.
            self.session.recorder.catch_up_everything_running().await;
        }
        self.session.history().record(fault.record(false));
        self.roster().faults.push(fault.clone());
        if self.servers().len() > 1 {
            self.session.api().choose_server_again().await;
        }
        match kind {
            FaultKind::Killed { unit, stays_down: true } => {
                signal(member, &[unit, "KILL", "and stay down"]).await.map(drop)
            }
            FaultKind::Killed { unit, .. } => self.kill(fault, unit).await,
            FaultKind::Paused { unit } => signal(member, &[unit, "STOP"]).await.map(drop),
            FaultKind::CutOff(peers) => self.set_cut(member, peers, true).await,
            FaultKind::Rebooted => {
                let before = self.now_on(member).await?;
                member.node.machine.reboot().await?;
                self.await_return(member, before).await?;
                self.forget(fault);
                Ok(())
            }
            FaultKind::Off => {
                let log_files = self.distro.layout(member.role).log_files;
                if !member.node.is_container && !log_files.is_empty() {
                    let _not_answering = member.node.script(script!("save-logs.sh"), log_files).await;
                }
                member.node.machine.power_off().await?;
                match member.node.run(&["true"]).await {
                    Ok(_) => Err(Stop::broken(format!("{} still runs", member.name()))),
                    Err(_) => Ok(()),
                }
            }
        }
    }

    /// Kills the unit, and waits until it is back if systemd starts it again. The fault stays for `heal` to find.
    async fn kill(&self, fault: &Fault, unit: &str) -> Done {
        let member = &fault.member;
        let since = self.session.look(&[Source::Nodes], |state| state.position).await;
        let said = signal(member, &[unit, "KILL"]).await?;
        let Some(unit) = said.trim().strip_suffix(".service") else { return Ok(()) };
        let is_back = async {
            self.await_unit(member, unit, since).await?;
            // The API is down for as long as its datastore is, and a little longer.
            if member.role.serves_api() && self.distro.layout(member.role).stages[0].contains(&unit) {
                self.await_api(member, &[unit], since).await?;
            }
            self.session.history().record(fault.record(true));
            Ok(())
        };
        tokio::select! {
            biased;
            () = self.session.history().until(|_| self.may_be_held_down(member).then_some(())) => Ok(()),
            done = is_back => done,
        }
    }

    /// Whether the member has left, or a lasting fault of it or of a server may keep its units from starting.
    fn may_be_held_down(&self, member: &Member) -> bool {
        let holds_down = |fault: &Fault| {
            fault.kind.is_lasting() && (fault.member.number == member.number || fault.member.is_server())
        };
        !self.is_meant_to_run(member) || self.faults().iter().any(holds_down)
    }

    /// The faults that have not been undone, oldest first.
    pub fn faults(&self) -> Vec<Fault> {
        self.roster().faults.clone()
    }

    /// Returns once what was broken runs again. Nodes get their power back first, since all else needs that.
    pub async fn undo(&self, faults: &[Fault]) -> Done {
        let standing = self.faults();
        let faults = faults.iter().filter(|fault| standing.iter().any(|other| other.is(fault)));
        let (off, others): (Vec<_>, Vec<_>) =
            faults.partition(|fault| matches!(fault.kind, FaultKind::Off | FaultKind::Rebooted));
        self.session.waiter.doing("the faults were being undone");
        let starts = try_join_all(off.iter().map(async |Fault { member, kind }| {
            if *kind == FaultKind::Off {
                member.node.machine.power_on().await?;
            }
            self.booted(member).await
        }))
        .await?;
        let was_off = |member: &Member| off.iter().any(|fault| fault.member.number == member.number);
        try_join_all(others.iter().map(async |Fault { member, kind }| match kind {
            FaultKind::CutOff(peers) => self.set_cut(member, peers, false).await,
            FaultKind::Paused { unit } if !was_off(member) => signal(member, &[unit, "CONT"]).await.map(drop),
            FaultKind::Killed { unit, .. } => self.control_unit(member, "start", unit, true).await,
            _ => Ok(()),
        }))
        .await?;
        others.iter().for_each(|fault| self.forget(fault));
        try_join_all(off.iter().zip(starts).map(|(fault, started)| self.await_return(&fault.member, started))).await?;
        off.iter().for_each(|fault| self.forget(fault));
        Ok(())
    }

    fn forget(&self, fault: &Fault) {
        self.roster().faults.retain(|other| !other.is(fault));
        self.session.history().record(fault.record(true));
    }

    /// When the node's systemd started, by the node's own clock.
    pub(super) async fn booted(&self, member: &Member) -> Done<Started> {
        let said = member.node.script(script!("boot-time.sh"), &[]).await?;
        let second = said.trim().parse().map_err(anyhow::Error::from)?;
        Ok(Started { position: self.session.history().read(|state| state.position), second })
    }

    async fn await_return(&self, member: &Member, before: Started) -> Done {
        let booted = self.booted(member).await?;
        if booted.second < before.second {
            return Err(Stop::broken(format!("{} did not boot again", member.name())));
        }
        self.session.waiter.note(Answer::unknown(format!("the logs of {} could not be read again", member.name())));
        self.session.recorder.await_return(member.name()).await;
        self.settle(member, self.await_first_stage(member, booted).await?).await
    }

    /// Each side drops what the other sends. A knock then proves it.
    async fn set_cut(&self, member: &Member, peers: &[String], is_cut: bool) -> Done {
        let off = self.faults().into_iter().filter(|fault| fault.kind == FaultKind::Off);
        let off: Vec<_> = off.map(|fault| fault.member.number).collect();
        let peers = self.members().into_iter().filter(|peer| peers.iter().any(|name| name == peer.name()));
        let peers: Vec<_> = peers.filter(|peer| !off.contains(&peer.number)).collect();
        let script = if is_cut { script!("cut-off.sh") } else { script!("reconnect.sh") };
        try_join_all(peers.iter().map(async |peer| {
            let own = member.node.address.to_string();
            let other = peer.node.address.to_string();
            futures::future::try_join(member.node.script(script, &[&other]), peer.node.script(script, &[&own])).await?;
            let is_reached = knock(member, &other).await?;
            // Another partition may still stand between the two.
            let cuts = self.faults().into_iter().filter(|fault| matches!(fault.kind, FaultKind::CutOff(_))).count();
            match (is_cut, is_reached) {
                (true, true) => Err(Stop::broken(format!("{} still reaches {}", member.name(), peer.name()))),
                (false, false) if cuts == 1 => {
                    Err(Stop::failed(format!("{} does not reach {} again", member.name(), peer.name())))
                }
                _ => Ok(()),
            }
        }))
        .await
        .map(drop)
    }
}

/// Runs signal-unit.sh, and returns what it printed.
async fn signal(member: &Member, arguments: &[&str]) -> Done<String> {
    let failed = format!("cannot signal {} on {}", arguments[0], member.name());
    member.node.script(SIGNAL, arguments).await.map_err(|error| Stop::of_command(error.context(failed)))
}

/// Returns whether anything comes back to the member from this address.
async fn knock(member: &Member, address: &str) -> Done<bool> {
    let patience = (0.5 * member.node.time_scale.0).to_string();
    let argv = ["python3", "-IS", "-c", KNOCK, address, &patience].map(String::from).to_vec();
    Ok(member.node.run_as("knock.py", &[address, &patience], &argv).await?.trim() == "True")
}
