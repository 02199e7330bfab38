//! Setting the SELinux mode, and proving that it bites and that its denials are seen.

use anyhow::Context;
use futures::future::try_join_all;
use hopcheck_core::audit;
use hopcheck_core::base::Selinux;
use hopcheck_core::base::labels::{BUSYBOX_IMAGE, OWN_LABEL};
use hopcheck_core::base::object::Object;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, NodeDenial, Record, State, Stop, Suspect, kinds};
use serde_json::{Value, json};

use super::Nodes;
use crate::api::Resource;
use crate::distro::{Member, SelinuxPolicy};
use crate::machine::{Script, script};

const SET_MODE: Script = script!("set-selinux-mode.sh");
const PROOF: &str = include_str!("selinux-proof.sh");

impl Nodes<'_> {
    /// Installs the policy, sets the mode that the cluster is in now, and follows the node's denials.
    pub(super) async fn set_up_selinux(&self, member: &Member) -> Done {
        let Some(wanted) = self.spec.selinux else { return self.install_policy_as_installers_do(member).await };
        let node = &member.node;
        let has_selinux =
            !node.is_container && node.output(&["test", "-e", "/sys/fs/selinux/enforce"]).await?.code == 0;
        match (wanted, has_selinux) {
            (Selinux::Off, false) => Ok(()),
            (Selinux::Off, true) => Ok(node.script(SET_MODE, &["permissive"]).await.map(drop)?),
            (_, false) => {
                let what = if self.spec.provider.has_pool() { "machine" } else { "box" };
                Err(Stop::Skipped(format!("the {what} of {} boots without SELinux; choose one that has it", node.name)))
            }
            (_, true) => {
                self.install_policy(member)
                    .await
                    .context("cannot install the SELinux policy, which needs `network: open` or a box that has it")?;
                let mode = |state: &State| {
                    state.nodes.values().filter(|node| !node.is_removed()).find_map(|node| node.selinux)
                };
                let current = self.session.history().read(mode);
                self.set_selinux(member, current.unwrap_or(wanted)).await?;
                self.session.recorder.follow_denials(node);
                Ok(())
            }
        }
    }

    /// An installer would fetch the distro's policy on an RPM system with SELinux. Here it is told to fetch nothing.
    async fn install_policy_as_installers_do(&self, member: &Member) -> Done {
        let can_fetch = !member.node.is_container && !self.supplies.is_isolated;
        let asking = ["sh", "-c", "test -e /sys/fs/selinux/enforce && command -v rpm"];
        if can_fetch && self.distro.selinux_policy().is_some() && member.node.output(&asking).await?.code == 0 {
            self.install_policy(member).await.context("cannot install the distro's SELinux policy")?;
        }
        Ok(())
    }

    async fn install_policy(&self, member: &Member) -> anyhow::Result<()> {
        let policy = self.distro.selinux_policy();
        let values: &[&str] = match &policy {
            Some(SelinuxPolicy { package, repository, definition, sandboxes }) => {
                &[package, repository, definition, sandboxes]
            }
            None => &[],
        };
        member.node.install(script!("../../../node/selinux-policy.sh"), values).await.map(drop)
    }

    pub async fn set_selinux(&self, member: &Member, mode: Selinux) -> Done {
        let meant = Record::Selinux { node: member.name().to_owned(), mode };
        // A node is meant to enforce only while it surely does, or the change itself would void the results.
        if mode != Selinux::Enforcing {
            self.session.history().record(meant.clone());
        }
        let said = member.node.script(SET_MODE, &[&mode.to_string()]).await?;
        if (said.trim() == "1") != (mode == Selinux::Enforcing) {
            return Err(Stop::failed(format!("SELinux on {} did not become {mode}", member.name())));
        }
        if mode == Selinux::Enforcing {
            self.session.recorder.catch_up_nodes().await;
            self.session.history().record(meant);
        }
        Ok(())
    }

    /// On each member a pod must run confined, try a forbidden write, and have its denial reach the history.
    pub(super) async fn prove_selinux(&self, members: &[Member]) -> Done {
        let pods = Resource::built_in("v1", "Pod");
        let prove = async |member: &Member| {
            let pod = self.session.api().post(&pods.path(Some("kube-system")), &proof_pod(member)).await?;
            self.session.until_recorded(|state| judge_proof(state, member, &pod)).await?;
            self.session.api().delete(&pods.path_of(&pod)).await?;
            Done::Ok(())
        };
        try_join_all(members.iter().filter(|_| self.spec.selinux_mode().is_some()).map(prove)).await.map(drop)
    }
}

fn proof_pod(member: &Member) -> Value {
    let name = format!("{}{}", NodeDenial::PROOF_POD_PREFIX, member.number);
    let folder = json!({"path": "/var/lib/hopcheck-proof", "type": "DirectoryOrCreate"});
    json!({
        "metadata": {"name": name, "labels": {OWN_LABEL: "selinux"}},
        "spec": {
            "nodeName": member.hostname,
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "tolerations": [{"operator": "Exists"}],
            "containers": [{
                "name": "proof",
                "image": BUSYBOX_IMAGE,
                "command": ["sh", "-c", PROOF],
                "volumeMounts": [{"name": "host", "mountPath": "/host"}],
            }],
            "volumes": [{"name": "host", "hostPath": folder}],
        },
    })
}

fn judge_proof(state: &State, member: &Member, pod: &Value) -> Answer {
    let name = member.name();
    let title = pod.title();
    let said = state.lines_of(0, |lines| lines.source.is_of(pod)).find(|line| line.starts_with("proof "));
    let Some((outcome, label)) = said.as_ref().and_then(|line| line["proof ".len()..].split_once(' ')) else {
        let suspect = Suspect::Object { kind: kinds::POD.into(), title };
        return Answer::pending(format!("the pod that proves SELinux had not run on {name}")).waiting_on(vec![suspect]);
    };
    let is_enforcing = state.nodes[name].selinux == Some(Selinux::Enforcing);
    if audit::Context::parse(label).is_none_or(|context| context.categories().is_none()) {
        Answer::impossible(format!(
            "pods on {name} are not confined: one ran as {label}, with no categories of its own"
        ))
    } else if (outcome == "refused") != is_enforcing {
        Answer::impossible(format!("the SELinux mode of {name} does not hold: a forbidden file was {outcome}"))
    } else if !state.denials.iter().any(|(_, seen)| seen.pod.as_ref() == Some(&title)) {
        Answer::stuck(format!("a deliberate denial had not reached the audit log of {name}"))
    } else {
        Answer::met("")
    }
}
