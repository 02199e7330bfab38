//! Commands in pods.

use hopcheck_core::base::object::Object;
use k8s_openapi::api::core::v1::Pod;
use kube::api::AttachParams;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::{Api, ApiError};
use crate::machine::Output;

const OUTPUT_LIMIT: u64 = 4 << 20;

impl Api {
    /// In the pod's first container, unless another is named. The error says why it could not be run.
    pub async fn exec(&self, pod: &Value, container: Option<&str>, command: &[String]) -> Result<Output, String> {
        let container = container.unwrap_or(pod.text("/spec/containers/0/name"));
        let cannot = |why: &str| {
            format!(
                "cannot run a command in the container {container} of {}, which is {}: {why}",
                pod.title(),
                pod.text("/status/phase")
            )
        };
        let pods = kube::Api::<Pod>::namespaced(self.client.clone(), pod.namespace());
        let started = pods.exec(pod.name(), command, &AttachParams::default().container(container)).await;
        let mut process = started.map_err(|error| cannot(&ApiError::from(error).to_string()))?;
        let status = process.take_status().expect("taken once");
        let (stdout, stderr, status) = tokio::join!(read(process.stdout()), read(process.stderr()), status);
        let status = serde_json::to_value(status).unwrap_or_default();
        let code = match (status.text("/status"), status.text("/details/causes/0/message").parse()) {
            ("Success", _) => 0,
            (_, Ok(code)) => code,
            _ => return Err(cannot(status.text("/message"))),
        };
        Ok(Output { code, stdout, stderr })
    }
}

async fn read(stream: Option<impl AsyncRead + Unpin>) -> String {
    let (Some(mut stream), mut kept) = (stream, Vec::new()) else { return String::new() };
    // A broken stream shows in the status, which then never says Success.
    let _ = (&mut stream).take(OUTPUT_LIMIT).read_to_end(&mut kept).await;
    let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&kept).into_owned()
}
