//! Follows a Plan of system-upgrade-controller to its Jobs, or to the controller.

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::{Walk, subject};
use crate::base::labels::suc;
use crate::base::object::Object;
use crate::check;
use crate::history::kinds;

impl<'a> Walk<'a> {
    pub(super) fn plan(&self, plan: &Value) -> Option<Chain<'a>> {
        let (progress, seen) = check::plan::progress(self.state, plan);
        if progress == crate::check::PlanState::Complete {
            return None;
        }
        let is_live =
            |job: &&Value| self.state.object(kinds::JOB, &job.title()).is_some_and(|live| live.uid() == job.uid());
        let jobs = check::plan::jobs_of(self.state, plan).filter(is_live).filter_map(|job| self.job(job));
        let is_controller =
            |pod: &&Value| pod.label(suc::CONTROLLER_LABEL).is_some() && pod.label(suc::PLAN_LABEL).is_none();
        let controllers = self.state.objects(kinds::POD).filter(is_controller).filter_map(|pod| {
            let logged = pod.containers().filter_map(|container| self.pod_log(pod, container.text("/name"), false));
            self.pod(pod).or_else(|| {
                Some(Chain::best(logged)?.under(Chain::new(subject(pod), "is the controller, and is running", None)))
            })
        });
        Some(above(Chain::new(subject(plan), &seen, None), Chain::worst(jobs.chain(controllers))))
    }
}
