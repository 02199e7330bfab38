//! Follows a Helm release to what Helm waits for, has refused, or has deleted.

use serde_json::Value;

use super::chain::Chain;
use super::walk::Walk;
use crate::base::labels::CHART_JOB_PREFIX;
use crate::base::object::{Object, list};
use crate::check::release;
use crate::history::{Position, State, Tracked, kinds};

impl<'a> Walk<'a> {
    /// Only what this step's Helm made or changed counts: an older broken workload may be what it is about to fix.
    /// If the failure is about a revision, all that was done for that revision counts.
    pub(super) fn release(&self, namespace: &str, name: &str, with_workloads: bool) -> Option<Chain<'a>> {
        let title = format!("{namespace}/{name}");
        let revision = revisions(self.state, &title).pop().filter(|newest| {
            self.is_about(&format!("{title}: revision {},", newest.object.text("/metadata/labels/version")))
                && newest.object.label("status") != Some("deployed")
        });
        let since = revision.map_or(Position::MAX, |revision| revision.created).min(self.state.current_step());
        let is_own = |object: &Value| {
            object.annotation("meta.helm.sh/release-name") == Some(name)
                && object.annotation("meta.helm.sh/release-namespace") == Some(namespace)
        };
        let waiting_for =
            |what: &str| Chain::new(format!("Helm release {title}"), &format!("waits for its {what}"), None);

        let owners = [kinds::JOB, kinds::POD, kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET].into_iter();
        let changed = owners.flat_map(|kind| self.state.ever(kind)).filter(|seen| seen.specified >= since);
        let of_workloads = changed.filter_map(|seen| {
            let object = &*seen.object;
            let what = match object.annotation("helm.sh/hook") {
                Some(hook) if object.namespace() == namespace => format!("{hook} hook"),
                // A ReplicaSet inherits these annotations, and Helm waits for no Job but a hook.
                None if is_own(object) && with_workloads && object["kind"] != "Job" => "workloads".into(),
                _ => return None,
            };
            let mut chain = self.object(object)?.under(waiting_for(&what));
            let live = self.state.object(&object.text("/kind").to_lowercase(), &object.title());
            chain.is_hopeless &= live.is_some_and(|live| live.uid() == object.uid());
            Some(chain)
        });
        let was_waiting =
            with_workloads && self.is_about_any(&["deadline exceeded", "timed out", "still waiting", "pending-"]);
        let of_others = self.further(|| {
            let of_services =
                self.known(kinds::SERVICE).filter(|each| is_own(each)).filter_map(|each| self.address(each));
            let others =
                ["persistentvolumeclaim", "customresourcedefinition"].into_iter().flat_map(|kind| self.known(kind));
            let of_others = others.filter(|each| is_own(each)).filter_map(|each| self.object(each));
            Chain::best(of_services.chain(of_others).filter(|_| was_waiting))
                .map(|chain| chain.under(waiting_for("objects")))
        });
        let of_workloads: Vec<_> = of_workloads.collect();
        // Helm looks at the rest only once its earlier hooks are over.
        let is_at_a_hook = of_workloads.iter().any(|chain| chain.links[0].evidence.ends_with(" hook"));
        let of_revision = revision.and_then(|revision| self.revision(&title, revision));
        Chain::worst(of_workloads.into_iter().chain(of_others.filter(|_| !is_at_a_hook)).chain(of_revision))
    }

    /// What Helm has written into a revision that is not deployed.
    fn revision(&self, title: &str, revision: &Tracked) -> Option<Chain<'a>> {
        let secret = &*revision.object;
        let (status, number) = (secret.label("status")?, secret.label("version")?);
        let subject = format!("Helm release {title}");
        let runs_helm = |pod: &Value| {
            [CHART_JOB_PREFIX, "helm-operation-"].iter().any(|prefix| pod.name().starts_with(prefix))
                && pod["status"]["phase"] == "Running"
        };
        let is_left = revision.created < self.state.current_step() && !self.state.objects(kinds::POD).any(runs_helm);
        if status.starts_with("pending") && is_left {
            return Some(
                self.fact(subject, &format!("was left {status} at revision {number}, and no Helm is at work on it")),
            );
        }
        Some(self.evidence(
            subject,
            &format!("revision {number} is {status}: {}", secret.text("/helm/description")),
            false,
        ))
    }

    /// The release that had this object, and has it no longer.
    pub(super) fn dropped_by_helm(&self, kind: &str, title: &str) -> Option<Chain<'a>> {
        let (namespace, name) = title.split_once('/').unwrap_or(("", title));
        self.dropped_by_helm_if(kind, namespace, |own| own == name)
    }

    pub(super) fn dropped_by_helm_if(
        &self,
        kind: &str,
        namespace: &str,
        is_meant: impl Fn(&str) -> bool,
    ) -> Option<Chain<'a>> {
        let holds_it = |secret: &Value| {
            let of_kind = objects_of(secret).filter_map(|object| object.strip_prefix(kind)?.strip_prefix(' '));
            // A manifest may leave the namespace to Helm.
            let mut titles = of_kind.map(|title| title.split_once('/').unwrap_or((secret.namespace(), title)));
            titles.any(|(own, name)| is_meant(name) && (namespace.is_empty() || own == namespace))
        };
        let secrets = self.state.ever(kinds::SECRET).filter(|seen| holds_it(&seen.object));
        let last = secrets.max_by_key(|seen| seen.created)?;
        let title = release::title_in(&last.object)?;
        let text = match revisions(self.state, &title).into_iter().find(|later| later.created > last.created) {
            Some(later) if later.object["helm"]["objects"].is_array() => {
                format!("deleted it, since revision {} no longer has it", later.object.label("version")?)
            }
            None if revisions(self.state, &title).is_empty() => "deleted it, since the release was uninstalled".into(),
            _ => return None,
        };
        Some(self.fact(format!("Helm release {title}"), &text))
    }
}

/// The Secrets that hold the revisions of a release, oldest first.
pub fn revisions<'a>(state: &'a State, title: &str) -> Vec<&'a Tracked> {
    let is_of_it = |seen: &&Tracked| release::title_in(&seen.object).is_some_and(|own| own == title);
    let mut all: Vec<_> = state.tracked(kinds::SECRET).filter(is_of_it).collect();
    all.sort_by_key(|seen| seen.object.label("version").and_then(|number| number.parse::<u64>().ok()));
    all
}

/// The kind and title of each object in a revision's manifest.
pub fn objects_of(secret: &Value) -> impl Iterator<Item = &str> {
    list(&secret["helm"]["objects"]).iter().filter_map(Value::as_str)
}
