//! What hopcheck finds when it tries the cluster out, for `canary` and `healthy`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::crashes::Crashes;
use super::{Canary, Entry, Record, Suspect};
use crate::base::TimeScale;
use crate::base::object::{Object, list};
use crate::base::text::clipped;

/// One result of a look at the cluster. It is recorded only if it differs from the one before.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Checkup {
    /// How these pods fare. `round` is null once they have been removed.
    Round {
        pods: Pods,
        round: Option<Looked<Round>>,
    },
    Survey(Looked<Survey>),
}

/// What was seen, or why nothing could be.
pub type Looked<T> = Result<T, String>;

/// Two sets of hopcheck's own pods can run at once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pods {
    /// They are started for the checks of one step.
    New,
    /// They run for as long as a `throughout` does.
    Standing,
}

/// How one set of pods fares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// The canary pod of each node, by the node's name.
    pub canaries: BTreeMap<String, Canary>,
    /// What is wrong with DNS, Services, controllers and scheduling. It is null if they were not tried.
    pub troubles: Option<Vec<Trouble>>,
}

/// What the API says of the kinds that `healthy` judges and no watch follows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    /// Everything that was looked at, by the name that `except` would give it.
    pub names: BTreeSet<String>,
    pub troubles: Vec<Trouble>,
    /// The phase of each claim that is not bound, by its title. Only a pod that needs it makes that a trouble.
    pub unbound_claims: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub what: String,
    /// Any of these in `except` excuses it.
    pub names: Vec<String>,
    pub suspect: Option<Suspect>,
    /// It has not yet taken longer than it may in a healthy cluster.
    pub is_underway: bool,
}

impl Trouble {
    /// The names of what is tried out, as `except` takes them.
    pub const CANARY: &str = "canary";
    pub const CONTROLLERS: &str = "controllers";
    pub const DNS: &str = "dns";
    pub const SCHEDULING: &str = "scheduling";
    pub const SERVICE: &str = "service";

    /// For how many seconds something may be underway, before the time scale.
    pub const PATIENCE: f64 = 60.0;

    /// The names of an object: its own, and that of its namespace.
    pub fn names_of(kind: &str, title: &str) -> Vec<String> {
        let of_namespace = title.split_once('/').map(|(namespace, _)| format!("namespace/{namespace}"));
        [format!("{}/{title}", kind.to_lowercase())].into_iter().chain(of_namespace).collect()
    }

    /// What is wrong with an object that was deleted and is still there. It follows the object's kind and title.
    pub fn of_deletion(object: &Value) -> String {
        let finalizers = list(&object["metadata"]["finalizers"]).iter().filter_map(Value::as_str);
        // A Namespace tells in its conditions what it waits for.
        let conditions = list(&object["status"]["conditions"]).iter();
        let of_namespace = conditions.filter(|each| object["kind"] == "Namespace" && each["status"] == "True");
        let reasons: Vec<_> = (finalizers.map(|finalizer| format!("it has the finalizer {finalizer}")))
            .chain(of_namespace.map(|condition| clipped(condition.text("/message"), 200)))
            .collect();
        format!("is still being deleted{}{}", if reasons.is_empty() { "" } else { ": " }, reasons.join("; "))
    }
}

impl Checkup {
    /// The texts that may quote the cluster, and so may hold a secret.
    pub(super) fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Round { round: None, .. } => Vec::new(),
            Self::Round { round: Some(Err(why)), .. } | Self::Survey(Err(why)) => vec![why],
            Self::Round { round: Some(Ok(round)), .. } => {
                let of_canaries = round.canaries.values_mut().filter_map(|canary| match canary {
                    Canary::Reached => None,
                    Canary::Trouble { what, .. } | Canary::Unseen(what) => Some(what),
                });
                of_canaries.chain(round.troubles.iter_mut().flatten().map(|trouble| &mut trouble.what)).collect()
            }
            Self::Survey(Ok(survey)) => survey.troubles.iter_mut().map(|trouble| &mut trouble.what).collect(),
        }
    }
}

/// What a state is being judged for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Purpose {
    /// A wait for the checks to hold. It goes on while anything is underway.
    #[default]
    Wait,
    /// The `for` after such a wait.
    Hold,
    Throughout,
}

/// All that `canary` and `healthy` know besides objects and units.
#[derive(Clone, Default)]
pub struct Checkups {
    pub purpose: Purpose,
    new: Option<Looked<Round>>,
    standing: Option<Looked<Round>>,
    pub survey: Option<Arc<Looked<Survey>>>,
    /// The names of all that any survey has looked at.
    pub surveyed: BTreeSet<String>,
    pub crashes: Crashes,
    /// Each fault that has not been undone, after its node.
    pub faults: Vec<(String, String)>,
    time_scale: Option<TimeScale>,
}

impl Checkups {
    pub(super) fn apply(&mut self, entry: &Entry) {
        self.crashes.apply(entry);
        match &entry.record {
            Record::Header(header) => self.time_scale = Some(header.time_scale),
            Record::Checkup(checkup) => match &**checkup {
                Checkup::Round { pods: Pods::New, round } => self.new.clone_from(round),
                Checkup::Round { pods: Pods::Standing, round } => self.standing.clone_from(round),
                Checkup::Survey(survey) => {
                    self.surveyed.extend(survey.iter().flat_map(|survey| survey.names.iter().cloned()));
                    self.survey = Some(Arc::new(survey.clone()));
                }
            },
            // A unit that was killed starts again long before the fault is undone, and its own state tells of that.
            Record::Fault { node, what, undone, .. } if !what.ends_with(" killed") => {
                self.faults.retain(|fault| (&fault.0, &fault.1) != (node, what));
                self.faults.extend((!undone).then(|| (node.clone(), what.clone())));
            }
            _ => {}
        }
    }

    /// The pods that this state's checks go by.
    pub fn pods(&self) -> Pods {
        if self.purpose == Purpose::Throughout { Pods::Standing } else { Pods::New }
    }

    pub fn round(&self, pods: Pods) -> Option<&Looked<Round>> {
        match pods {
            Pods::New => self.new.as_ref(),
            Pods::Standing => self.standing.as_ref(),
        }
    }

    /// For how many seconds something may be underway in this cluster.
    pub fn patience(&self) -> f64 {
        Trouble::PATIENCE * self.time_scale.unwrap_or(TimeScale::USUAL).0
    }
}
