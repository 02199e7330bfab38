//! A hop by Plans on an external cluster. It is proved by the versions that the kubelets and the API server report.

use hopcheck_core::base::object::Object;
use hopcheck_core::check::{Answer, components};
use hopcheck_core::history::{Done, NodeState, Source, State, Stop, Suspect, kinds};
use hopcheck_core::scenario::step::Upgrade;

use super::{apply_plans, install_controller, require_selected};
use crate::distro::Release;
use crate::distro::suc::Planned;
use crate::step::Context;

pub async fn upgrade(context: Context<'_>, step: &Upgrade) -> Done {
    let session = context.session;
    for wanted in step.to.iter() {
        let release = context.release(wanted).await?;
        let chosen = context.select(&step.nodes).await?;
        let (cluster, targets) = session.history().read(|state| {
            let is_target = |node: &&NodeState| {
                let reported = kubelet_version(state, &node.name);
                chosen.iter().any(|(name, _)| *name == node.name)
                    && !components::reports("kubelet", reported, release.components())
            };
            let present = || state.nodes.values().filter(|node| !node.is_removed());
            let planned = |node| planned(state, node, &release);
            (present().map(planned).collect::<Vec<_>>(), present().filter(is_target).map(planned).collect::<Vec<_>>())
        });
        if targets.is_empty() {
            return Err(Stop::Skipped(format!("the hop to {} would change nothing", release.version)));
        }
        session
            .kubernetes_version()?
            .hop_warning(release.components())
            .into_iter()
            .for_each(|warning| session.history().warn(warning));

        install_controller(context, step).await?;
        let titles = apply_plans(context, step, &release, &targets, &cluster, |_| None).await?;
        targets.iter().try_for_each(|target| require_selected(session, &titles, target))?;
        let mut servers = cluster.iter().filter(|node| node.role.serves_api());
        let has_every_server = servers.all(|server| targets.iter().any(|target| target.name == server.name));
        let proof = |state: &State| {
            have_hopped(state, &targets, &release).and_then(|| {
                let reported =
                    state.external.as_ref().and_then(|cluster| cluster.hop.api.last()).map_or("", String::as_str);
                if !has_every_server || components::reports("kube-apiserver", reported, release.components()) {
                    return Answer::met("");
                }
                Answer::pending(format!("the API server still runs {reported}, not {}", release.components()))
            })
        };
        session.until(&[Source::kind(kinds::NODE), Source::Nodes], proof).await?;
    }
    Ok(())
}

fn kubelet_version<'a>(state: &'a State, node: &str) -> &'a str {
    state.object(kinds::NODE, node).map_or("", |node| node.text("/status/nodeInfo/kubeletVersion"))
}

fn planned(state: &State, node: &NodeState, release: &Release) -> Planned {
    let object = state.object(kinds::NODE, &node.name);
    let version = kubelet_version(state, &node.name).parse().unwrap_or_else(|_| release.version.clone());
    Planned {
        name: node.name.clone(),
        hostname: node.name.clone(),
        hostname_label: object
            .and_then(|object| object.label("kubernetes.io/hostname"))
            .unwrap_or(&node.name)
            .to_owned(),
        role: node.role,
        line: version.line(),
    }
}

fn have_hopped(state: &State, targets: &[Planned], release: &Release) -> Answer {
    for Planned { name, .. } in targets {
        let reported = kubelet_version(state, name);
        let seen = match state.object(kinds::NODE, name).filter(|_| state.can_see(kinds::NODE)) {
            None => format!("the API had no Node for {name}"),
            Some(_) if !components::reports("kubelet", reported, release.components()) => {
                format!("{name} still runs {reported}, not {}", release.components())
            }
            Some(node) if !node.has_condition("Ready") => format!("{name} was not Ready"),
            Some(_) => continue,
        };
        return Answer::pending(seen).suspecting(vec![Suspect::Node(name.clone())]);
    }
    Answer::met("")
}
