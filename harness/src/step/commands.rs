//! The commands that a step runs for the user. They are marked, so that they can be ended with it.

use hopcheck_core::history::{Done, State};
use hopcheck_core::scenario::step::Action;

use crate::cluster::Cluster;

/// Prints how many there were. Helm takes TERM as its cue to mark the release failed, and gets time to.
const END: &str = r#"
mark=$1
marked() { grep -slzx "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
marked | wc -l
for signal in "$2" 0 0 0 0 0 0 0 0 0 KILL; do
    [ -n "$(marked)" ] || break
    kill -"$signal" $(marked) 2>/dev/null || true
    sleep 0.5
done"#;

/// For their environment.
pub fn mark(cluster: &Cluster<'_>) -> String {
    format!("HOPCHECK_STEP={}", cluster.history().read(State::current_step))
}

pub fn are_run_by(action: &Action) -> bool {
    match action {
        Action::Exec(exec) => exec.pod.is_none() && exec.selector.is_none(),
        other => matches!(other, Action::Helm(_) | Action::Rancher(_)),
    }
}

/// Returns how many processes were still running.
pub async fn end(cluster: &Cluster<'_>, at_once: bool) -> Done<u64> {
    let mut count = 0;
    for member in cluster.members().iter().filter(|member| cluster.is_meant_to_run(member)) {
        let said = member.node.script(END, &[&mark(cluster), if at_once { "KILL" } else { "TERM" }]).await?;
        count += said.trim().parse::<u64>().unwrap_or_default();
    }
    Ok(count)
}
