//! Breaking nodes on purpose, seeing that it took, and undoing it.

use futures::future::try_join_all;
use hopcheck_core::history::{Done, Record, Stop};

use super::Cluster;
use crate::distro::Member;

/// Returns once the main process is gone or frozen. With a third argument, systemd may not start it again.
const SIGNAL: &str = r#"
pid=$(systemctl show --value --property=MainPID -- "$1")
[ "$pid" != 0 ] || { echo "it is not running"; exit 1; }
kill -s "$2" "$pid"
case $2 in
KILL) while [ -e "/proc/$pid" ]; do sleep 0.01; done ;;
STOP) until grep -q '^State:.T' "/proc/$pid/status"; do sleep 0.01; done ;;
esac
[ $# = 2 ] || systemctl stop -- "$1""#;

/// Takes UNIT=FILE. A log that lost its end would be read on from too far in.
const SAVE_LOGS: &str = r#"for log; do sync -- "${log#*=}" || true; done"#;

const CUT: &str = r#"for peer; do iptables -w -t mangle -I PREROUTING -s "$peer" -j DROP; done"#;
/// A reboot has taken the rules away already.
const MEND: &str = r#"for peer; do iptables -w -t mangle -D PREROUTING -s "$peer" -j DROP 2>/dev/null || true; done"#;

/// Prints whether anything comes back from the address. A refusal counts.
const KNOCK: &str = "import errno, socket, sys
knock = socket.socket()
knock.settimeout(float(sys.argv[2]))
print(knock.connect_ex((sys.argv[1], 10250)) in (0, errno.ECONNREFUSED))";

#[derive(Clone)]
pub struct Fault {
    pub member: Member,
    pub harm: FaultKind,
}

#[derive(Clone, PartialEq)]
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
    /// From the nodes of these names.
    CutOff(Vec<String>),
}

impl Fault {
    pub fn is(&self, other: &Self) -> bool {
        self.member.number == other.member.number && self.harm == other.harm
    }

    fn record(&self, undone: bool) -> Record {
        let what = match &self.harm {
            FaultKind::Killed { unit, .. } => format!("{unit} killed"),
            FaultKind::Paused { unit } => format!("{unit} paused"),
            FaultKind::Rebooted => "rebooted".into(),
            FaultKind::Off => "powered off".into(),
            FaultKind::CutOff(peers) => format!("cut off from {}", peers.join(", ")),
        };
        Record::Fault {
            node: self.member.name().into(),
            what,
            is_outage: matches!(self.harm, FaultKind::Rebooted | FaultKind::Off),
            undone,
        }
    }
}

impl Cluster<'_> {
    pub async fn inject(&self, fault: &Fault) -> Done {
        let Fault { member, harm } = fault;
        self.waiter.doing(format!("the fault on {} had not taken", member.name()));
        let signal = async |arguments: &[&str]| {
            let sent = member.node.script(SIGNAL, arguments).await;
            sent.map(drop)
                .map_err(|error| Stop::failed(format!("cannot signal {} on {}: {error}", arguments[0], member.name())))
        };
        if matches!(harm, FaultKind::Rebooted | FaultKind::Off) {
            // What the node has not yet written to its disk is lost with its power.
            self.recorder.catch_up_everything_running().await;
        }
        self.history().record(fault.record(false));
        self.roster().faults.push(fault.clone());
        if self.servers().len() > 1 {
            self.api().choose_server_again().await;
        }
        match harm {
            FaultKind::Killed { unit, stays_down: true } => signal(&[unit, "KILL", "and stay down"]).await,
            FaultKind::Killed { unit, .. } => signal(&[unit, "KILL"]).await,
            FaultKind::Paused { unit } => signal(&[unit, "STOP"]).await,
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
                    let _not_answering = member.node.script(SAVE_LOGS, log_files).await;
                }
                member.node.machine.power_off().await?;
                match member.node.run(&["true"]).await {
                    Ok(_) => Err(Stop::failed(format!("{} still runs", member.name()))),
                    Err(_) => Ok(()),
                }
            }
        }
    }

    /// The faults that have not been undone, oldest first.
    pub fn faults(&self) -> Vec<Fault> {
        self.roster().faults.clone()
    }

    /// Returns once what was harmed runs again. Nodes get their power back first, since all else needs that.
    pub async fn undo(&self, faults: &[Fault]) -> Done {
        let standing = self.faults();
        let faults = faults.iter().filter(|fault| standing.iter().any(|other| other.is(fault)));
        let (off, others): (Vec<_>, Vec<_>) =
            faults.partition(|fault| matches!(fault.harm, FaultKind::Off | FaultKind::Rebooted));
        self.waiter.doing("the faults were being undone");
        let starts = try_join_all(off.iter().map(async |Fault { member, harm }| {
            if *harm == FaultKind::Off {
                member.node.machine.power_on().await?;
            }
            self.booted(member).await
        }))
        .await?;
        let was_off = |member: &Member| off.iter().any(|fault| fault.member.number == member.number);
        try_join_all(others.iter().map(async |Fault { member, harm }| match harm {
            FaultKind::CutOff(peers) => self.set_cut(member, peers, false).await,
            FaultKind::Paused { unit } if !was_off(member) => {
                Ok(member.node.script(SIGNAL, &[unit, "CONT"]).await.map(drop)?)
            }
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
        self.history().record(fault.record(true));
    }

    /// When the node's systemd started, by the node's own clock.
    pub(super) async fn booted(&self, member: &Member) -> Done<super::settle::Started> {
        let said =
            member.node.script(r#"date +%s -d "$(systemctl show --value --property=UserspaceTimestamp)""#, &[]).await?;
        let second = said.trim().parse().map_err(anyhow::Error::from)?;
        Ok(super::settle::Started { position: self.history().read(|state| state.position), second })
    }

    async fn await_return(&self, member: &Member, before: super::settle::Started) -> Done {
        let booted = self.booted(member).await?;
        if booted.second < before.second {
            return Err(Stop::failed(format!("{} did not boot again", member.name())));
        }
        self.waiter.doing(format!("the logs of {} could not be read again", member.name()));
        self.recorder.await_return(member.name()).await;
        self.settle(member, self.await_first_stage(member, booted).await?).await
    }

    /// Each side drops what the other sends. A knock then proves it.
    async fn set_cut(&self, member: &Member, peers: &[String], is_cut: bool) -> Done {
        let off = self
            .faults()
            .into_iter()
            .filter(|fault| fault.harm == FaultKind::Off)
            .map(|fault| fault.member.number)
            .collect::<Vec<_>>();
        let peers = self.members().into_iter().filter(|peer| peers.iter().any(|name| name == peer.name()));
        let peers: Vec<_> = peers.filter(|peer| !off.contains(&peer.number)).collect();
        let patience = (0.5 * member.node.time_scale.0).to_string();
        try_join_all(peers.iter().map(async |peer| {
            let (script, [own, other]) =
                (if is_cut { CUT } else { MEND }, [member, peer].map(|each| each.node.address.to_string()));
            futures::future::try_join(member.node.script(script, &[&other]), peer.node.script(script, &[&own])).await?;
            let is_reached =
                member.node.run(&["python3", "-IS", "-c", KNOCK, &other, &patience]).await?.trim() == "True";
            // Another partition may still stand between the two.
            let cuts = self.faults().into_iter().filter(|fault| matches!(fault.harm, FaultKind::CutOff(_))).count();
            match (is_cut, is_reached) {
                (true, true) => Err(Stop::failed(format!("{} still reaches {}", member.name(), peer.name()))),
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
