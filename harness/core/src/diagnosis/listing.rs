//! The kinds that no watch follows and that the walk may come to, which an inquiry therefore lists.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::object::{Object, list};
use crate::history::{Failure, Inquiry, KindName, State, Suspect, kinds};

const ALWAYS: [(&str, &str); 11] = [
    ("v1", "Service"),
    ("v1", "Endpoints"),
    ("v1", "ConfigMap"),
    ("v1", "ServiceAccount"),
    ("v1", "PersistentVolume"),
    ("v1", "PersistentVolumeClaim"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("apiregistration.k8s.io/v1", "APIService"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
];

/// How a Namespace says what is left in it. The resources of the core group end in a dot.
static LEFT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([\w.-]*\w)\.? has \d+ resource instances").expect("a valid pattern"));

/// The kinds to list for this failure, given what has been listed so far.
pub fn kinds_to_list(state: &State, failure: &Failure, so_far: &Inquiry) -> Vec<KindName> {
    if so_far.objects.is_empty() {
        return ALWAYS.iter().map(|(version, kind)| KindName::new(kind, Some(version))).collect();
    }
    let of_suspects = failure.suspects.iter().filter_map(|suspect| match suspect {
        Suspect::Object { kind, .. } => Some(kind.as_str()),
        _ => None,
    });
    let namespaces = state.objects(kinds::NAMESPACE).filter(|namespace| namespace.is_terminating());
    let messages = namespaces.flat_map(|namespace| list(&namespace["status"]["conditions"]));
    let left = messages
        .flat_map(|condition| LEFT.captures_iter(condition.text("/message")))
        .map(|found| found.extract::<1>().1[0]);
    let definitions = so_far.objects.get("customresourcedefinition").into_iter().flatten();
    let being_removed = definitions.filter(|definition| definition.is_terminating()).map(Object::name);

    // A Namespace says `pods` where the watch says `pod`.
    let is_known = |kind: &str| {
        let singular = kind.split('.').next().unwrap_or(kind).trim_end_matches('s');
        [kind, singular].iter().any(|name| state.can_see(name) || so_far.objects.contains_key(*name))
    };
    let wanted: indexmap::IndexSet<_> =
        of_suspects.chain(left).chain(being_removed).filter(|kind| !is_known(kind)).collect();
    wanted.into_iter().map(|kind| KindName::new(kind, None)).collect()
}
