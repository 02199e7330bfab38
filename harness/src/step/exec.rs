//! `exec`: a command on nodes, or in pods.

use std::time::Duration;

use hopcheck_core::base::object::Object;
use hopcheck_core::base::text::last_lines;
use hopcheck_core::history::{Done, KindName, Stop};
use hopcheck_core::scenario::step::Exec;

use super::commands;
use crate::cluster::Cluster;
use crate::machine::Output;

const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub async fn perform(cluster: &Cluster<'_>, step: &Exec) -> Done {
    cluster.waiter.doing(format!("`{}` had not ended", step.run));
    loop {
        match attempt(cluster, step).await {
            Err(Stop::Failed(failure)) if step.retry => cluster.waiter.doing(failure.to_string()),
            done => return done,
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

async fn attempt(cluster: &Cluster<'_>, step: &Exec) -> Done {
    let in_pods = step.pod.is_some() || step.selector.is_some();
    let members =
        if step.nodes.is_empty() && !in_pods { vec![cluster.first_server()] } else { cluster.select(&step.nodes)? };
    if !in_pods {
        let command = [&["env".to_owned(), commands::mark(cluster)], &step.run.0[..]].concat();
        for member in members {
            judge(step, &format!("on {}", member.name()), &member.node.output(&command).await?)?;
        }
        return Ok(());
    }
    let kind = KindName::new("Pod", Some("v1"));
    let (_, mut pods) =
        super::objects::find(cluster, &kind, step.pod.as_deref(), step.selector.as_ref(), step.namespace.as_deref())
            .await?;
    pods.retain(|pod| {
        step.nodes.is_empty() || members.iter().any(|member| member.hostname == pod.text("/spec/nodeName"))
    });
    if pods.is_empty() {
        return Err(Stop::failed("none of the selected pods is on the chosen nodes"));
    }
    cluster.waiter.doing(format!("`{}` had not ended", step.run));
    for pod in &pods {
        judge(
            step,
            &format!("in {}", pod.title()),
            &cluster.api().exec(pod, step.container.as_deref(), &step.run.0).await.map_err(Stop::failed)?,
        )?;
    }
    Ok(())
}

fn judge(step: &Exec, place: &str, output: &Output) -> Done {
    let printed = output.both();
    let flaw = match &step.output {
        _ if output.code != i64::from(step.exit) => format!("exited {} {place}, not {}", output.code, step.exit),
        Some(pattern) if !pattern.matches(&printed) => format!("did not print '{pattern}' {place}"),
        _ => return Ok(()),
    };
    // The command's own text is left out, or `fails` would find its words in it.
    Err(Stop::failed(format!("the command {flaw}\n{}", last_lines(&printed, 20)).trim_end()))
}
