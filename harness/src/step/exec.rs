//! `exec`: a command on nodes, or in pods.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::AttachParams;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::command_mark;
use crate::api::{ApiError, KindName};
use crate::cluster::Cluster;
use crate::object::Object;
use crate::provider::Output;
use crate::scenario::step::Exec;
use crate::text::last_lines;
use crate::wait::{Done, Stop};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
const OUTPUT_LIMIT: u64 = 4 << 20;

pub async fn perform(cluster: &Cluster<'_>, step: &Exec) -> Done {
    cluster.waiter.doing(format!("`{}` had not ended", step.run));
    loop {
        match attempt(cluster, step).await {
            Err(Stop::Failed(failure)) if step.retry => cluster.waiter.doing(failure.message),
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
        let command = [&["env".to_owned(), command_mark(cluster)], &step.run.0[..]].concat();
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
        judge(step, &format!("in {}", pod.title()), &in_pod(cluster, pod, step).await?)?;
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

async fn in_pod(cluster: &Cluster<'_>, pod: &Value, step: &Exec) -> Done<Output> {
    let container = step.container.as_deref().unwrap_or(pod.text("/spec/containers/0/name"));
    let pods = kube::Api::<Pod>::namespaced(cluster.api().client(), pod.namespace());
    let cannot = |why: String| {
        Stop::failed(format!(
            "cannot run a command in the container {container} of {}, which is {}: {why}",
            pod.title(),
            pod.text("/status/phase")
        ))
    };
    let started = pods.exec(pod.name(), &step.run.0, &AttachParams::default().container(container)).await;
    let mut process = started.map_err(|error| cannot(ApiError::from(error).to_string()))?;
    let status = process.take_status().expect("taken once");
    let (stdout, stderr, status) = tokio::join!(read(process.stdout()), read(process.stderr()), status);
    let status = serde_json::to_value(status).map_err(anyhow::Error::from)?;
    let code = match (status.text("/status"), status.text("/details/causes/0/message").parse()) {
        ("Success", _) => 0,
        (_, Ok(code)) => code,
        _ => return Err(cannot(status.text("/message").to_owned())),
    };
    Ok(Output { code, stdout, stderr })
}

async fn read(stream: Option<impl AsyncRead + Unpin>) -> String {
    let (Some(mut stream), mut kept) = (stream, Vec::new()) else { return String::new() };
    // A broken stream shows in the status, which then never says Success.
    let _ = (&mut stream).take(OUTPUT_LIMIT).read_to_end(&mut kept).await;
    let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&kept).into_owned()
}
