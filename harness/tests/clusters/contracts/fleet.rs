//! Fleet's own chart on RKE2 under CIS, before and after its cleanup hook was given a user.

use std::path::Path;

use super::stand_in::{DONE, IDLE, StandIn};
use super::{artifacts, fetch_helm, own, run_offline, upstream};
use crate::support::scratch;

/// Writes controllers.tar and agent.tar. As in v0.7, only the agent's image, which the hook runs, names no user.
pub fn save_images(base: &StandIn, folder: &Path) {
    let controllers = base.clone().user("1000").script("/entry", IDLE).script("/usr/bin/fleetcontroller", IDLE);
    let names = ["fleet:v0.7.0", "fleet:v0.7.1", "fleet:v0.9.2", "gitjob:v0.1.54", "gitjob:v0.9.4"];
    controllers.save(&folder.join("controllers.tar"), &names.map(|name| format!("rancher/{name}")));
    let agent = base.clone().script("/usr/bin/fleet", DONE);
    agent.save(&folder.join("agent.tar"), &["rancher/fleet-agent:v0.7.1", "rancher/fleet-agent:v0.9.2"]);
}

pub fn fleets_hook_is_stuck_under_cis_until_its_fix() {
    let images = scratch("contract-fleet-images");
    save_images(&StandIn::new(), &images);
    fetch_helm();
    let charts = upstream("fleet");
    let vars = [("charts", charts.to_str().unwrap()), ("images", images.to_str().unwrap())];
    let run = run_offline("fleet", &own("scenarios/fleet.yaml"), &artifacts(), &vars);
    assert_eq!(run.verdicts(), ["reproduced"]);
    assert_eq!(run.diagnosis(0)["signature"], "root-image-under-policy");
}
