//! The rules that every selecting check shares: what is selected, how many, and all, any or none.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::subject::{has_namespace, is_a_name};
use crate::base::object::Object;
use crate::base::text::{counted, some_of};
use crate::check::{Answer, Early, Outcome};
use crate::history::{Sight, State, Suspect, kinds};
use crate::values::{Count, Selector};
use crate::yaml::Spanned;

/// The keys that choose objects, whatever their kind.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub name: Option<&'a str>,
    pub selector: Option<&'a Selector>,
    pub namespace: Option<&'a str>,
    pub nodes: &'a [Spanned<String>],
    pub count: Option<Count>,
    pub matching: Match,
    pub terminating: Option<bool>,
}

impl Selection<'_> {
    /// Whether an object that is being deleted, or one that is not, can be selected.
    fn takes(self, is_terminating: bool) -> bool {
        let must_be_gone = self.count.is_some_and(|count| count.max == Some(0));
        self.terminating.map_or(!is_terminating || must_be_gone, |wanted| wanted == is_terminating)
    }

    /// Whether a check with these keys can be met only if some object is there.
    pub fn needs_one(self) -> bool {
        self.matching != Match::None && !self.count.is_some_and(Count::names_zero)
    }
}

/// Declares a check with the selecting keys. Flattening would lose the positions of errors.
macro_rules! selecting {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            /// The name of the object.
            pub name: Option<String>,
            /// The labels of the objects.
            pub selector: Option<$crate::values::Selector>,
            /// The namespace of the objects, or `'*'` for all. Default: `default`, or `system-upgrade` for `plan`.
            pub namespace: Option<String>,
            /// The nodes that the objects are on. Default: any.
            #[serde(default)]
            #[schemars(title = "Nodes")]
            pub nodes: $crate::values::NodeNames,
            /// How many objects are selected. Default: at least one.
            pub count: Option<$crate::values::Count>,
            /// How many of the selected objects the other keys must describe.
            #[serde(default, rename = "match")]
            pub matching: $crate::check::common::select::Match,
            /// `true` selects only objects that are being deleted, and `false` only the others. Default: those that are
            /// being deleted count only for `count: 0`.
            pub terminating: Option<bool>,
            $($own)*
        }

        impl $name {
            pub fn selection(&self) -> $crate::check::common::select::Selection<'_> {
                $crate::check::common::select::Selection {
                    name: self.name.as_deref(),
                    selector: self.selector.as_ref(),
                    namespace: self.namespace.as_deref(),
                    nodes: &self.nodes,
                    count: self.count,
                    matching: self.matching,
                    terminating: self.terminating,
                }
            }
        }
    };
}
pub(crate) use selecting;

/// How many of the selected objects the other keys must describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Match {
    #[default]
    All,
    Any,
    None,
}

/// Answers early unless objects of this kind can be seen now. What cannot be seen is never judged.
pub fn visible(state: &State, kind: &str) -> Early<()> {
    match state.sight(kind) {
        Sight::Listed | Sight::Resumed => Ok(()),
        Sight::Unserved(why) => Err(Answer::pending(why)),
        Sight::NotYet => Err(Answer::unknown(format!("no {kind} has been listed yet"))),
        Sight::Blind(why) => Err(Answer::unknown(format!("no {kind} can be seen: {why}"))),
    }
}

/// One selected thing, and whether the check's other keys describe it.
pub struct Inspection {
    pub holds: bool,
    pub seen: String,
    pub suspect: Option<Suspect>,
}

/// Whether a check that asks for the namespace `wanted` takes in `actual`, which is empty for a cluster-wide object.
pub fn in_namespace(wanted: Option<&str>, default: &str, actual: &str) -> bool {
    actual.is_empty() || matches!(wanted.unwrap_or(default), wanted if wanted == "*" || wanted == actual)
}

fn is_on(state: &State, object: &Value, hostname: &str) -> bool {
    match object.text("/kind") {
        "Node" => object.name() == hostname,
        "Job" => {
            state.ever(kinds::POD).any(|pod| pod.object.is_owned_by(object) && is_on(state, &pod.object, hostname))
        }
        _ => object.text("/spec/nodeName") == hostname,
    }
}

/// The objects of this kind that are selected now.
pub fn select<'a>(
    state: &'a State,
    kind: &str,
    selection: Selection<'_>,
    default_namespace: &str,
) -> Early<Vec<&'a Value>> {
    visible(state, kind)?;
    Ok(state.objects(kind).filter(|object| is_selected(state, selection, default_namespace, object)).collect())
}

pub fn is_selected(state: &State, selection: Selection<'_>, default_namespace: &str, object: &Value) -> bool {
    let mut nodes = state.nodes.values().filter(|node| node.is_among(selection.nodes));
    in_namespace(selection.namespace, default_namespace, object.namespace())
        && selection.name.is_none_or(|name| name == object.name())
        && selection.selector.is_none_or(|selector| selector.matches(object.labels()))
        && selection.takes(object.is_terminating())
        && object.label(crate::base::labels::OWN_LABEL).is_none()
        && (selection.nodes.is_empty() || nodes.any(|node| is_on(state, object, &node.hostname)))
}

/// Makes one answer of the inspections of all that is selected.
pub fn conclude(noun: &str, count: Option<Count>, matching: Match, inspections: Vec<Inspection>) -> Answer {
    let describe =
        |inspections: &[&Inspection]| some_of(inspections.iter().map(|inspection| inspection.seen.clone()), "\n");
    let all: Vec<_> = inspections.iter().collect();
    if inspections.is_empty() {
        let outcome = if count.is_some_and(Count::names_zero) { Outcome::Met } else { Outcome::Pending };
        return Answer::new(outcome, format!("no {noun} is selected"));
    }
    let (described, others): (Vec<_>, Vec<_>) = inspections.iter().partition(|inspection| inspection.holds);
    let offenders = match matching {
        Match::Any if !described.is_empty() => Vec::new(),
        Match::All | Match::Any => others,
        Match::None => described,
    };
    let suspects = offenders.iter().filter_map(|inspection| inspection.suspect.clone()).collect();
    if !count.is_none_or(|count| count.holds(inspections.len() as u64)) {
        return Answer::pending(format!("{} selected:\n{}", counted(inspections.len(), noun), describe(&all)))
            .suspecting(suspects);
    }
    if offenders.is_empty() {
        Answer::met(describe(&all))
    } else {
        Answer::pending(describe(&offenders)).suspecting(suspects)
    }
}

/// Replaces each suspect of this kind with what `blame` gives for it. An object's ill health explains a check of its
/// health, and not one of its labels or its spec.
pub fn blaming(mut answer: Answer, state: &State, kind: &str, blame: impl Fn(&Value) -> Option<Suspect>) -> Answer {
    let blamed = answer.suspects.into_iter().filter_map(|suspect| {
        let Suspect::Object { title, .. } = &suspect else { return Some(suspect) };
        match state.object(kind, title).filter(|object| Suspect::object(object) == suspect) {
            Some(object) => blame(object),
            None => Some(suspect),
        }
    });
    answer.suspects = blamed.collect();
    answer
}

/// Selects objects, inspects each, and concludes.
///
/// `wants_health` says that only healthy objects can meet the check, so that hopeless ones may end the wait.
pub fn judge_each(
    state: &State,
    kind: &str,
    selection: Selection<'_>,
    wants_health: bool,
    inspect: impl Fn(&Value) -> (bool, String),
) -> Early<Answer> {
    let inspections = select(state, kind, selection, "default")?.into_iter().map(|object| {
        let (holds, seen) = inspect(object);
        let deletion = if object.is_terminating() { ", terminating" } else { "" };
        Inspection {
            holds,
            seen: format!("{}: {seen}{deletion}", object.title()),
            suspect: Some(Suspect::object(object)),
        }
    });
    let inspections: Vec<_> = inspections.collect();
    let is_short =
        inspections.is_empty() || selection.count.is_some_and(|count| count.min > Some(inspections.len() as u64));
    let answer = conclude(kind.split(' ').next().unwrap_or(kind), selection.count, selection.matching, inspections);
    let has_subject = || is_a_name(selection.name).and(has_namespace(state, selection.namespace));
    let mut answer = answer.proven_by(|| if is_short { has_subject() } else { Ok(()) });
    if !answer.is_met() && selection.count.is_some_and(|count| count.max == Some(0)) {
        let left = select(state, kind, selection, "default")?.into_iter().filter(|object| object.is_terminating());
        answer.other_suspects.extend(left.map(Suspect::object));
    }
    if is_short && kind == kinds::POD && answer.suspects.is_empty() {
        // Pods that are refused admission never exist. Their owners know why.
        let would_own = |workload: &&Value| {
            let labels = &workload["spec"]["template"]["metadata"]["labels"];
            in_namespace(selection.namespace, "default", workload.namespace())
                && selection.selector.is_some_and(|selector| selector.matches(labels))
        };
        let owners = kinds::WORKLOADS
            .iter()
            .filter(|kind| **kind != kinds::REPLICA_SET)
            .flat_map(|kind| state.objects(kind))
            .filter(would_own);
        return Ok(answer.waiting_on(owners.map(Suspect::object).collect()));
    }
    Ok(Answer { needs_suspects: wants_health && !is_short && selection.matching != Match::None, ..answer })
}
