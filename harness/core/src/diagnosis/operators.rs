//! Follows an object that has not changed as it should to the operator that looks after it.

use serde_json::Value;

use super::chain::Chain;
use super::lines;
use super::walk::{Walk, subject};
use crate::base::object::Object;
use crate::history::{Lines, LogSource, kinds};

/// How many of an operator's last lines are searched for an object's name.
const LINES_SEARCHED: usize = 20_000;

impl<'a> Walk<'a> {
    /// An operator may be ready and do nothing. It is tied to an object by having named that in its log, and it is a
    /// cause only while it keeps logging an error that a signature knows.
    pub(super) fn operator_of(&self, object: &Value) -> Option<Chain<'a>> {
        let running = self.known(kinds::POD).filter(|pod| pod["status"]["phase"] == "Running" && !pod.is_terminating());
        let mut containers = running.flat_map(|pod| pod.containers().map(move |each| (pod, each.text("/name"))));
        containers.find_map(|(pod, container)| {
            let is_its_log = |lines: &Lines| lines.source.container() == Some(container) && lines.source.is_of(pod);
            let log = self.state.lines_of(self.state.current_step(), is_its_log).rev();
            let line = lines::kept_saying(log, self.signatures)?;
            let logged = self.evidence(format!("Log of {}/{container}", pod.title()), &line, false);
            let symptom = Chain::new(subject(pod), &format!("looks after the {}, by its log", subject(object)), None);
            (logged.is_explained() && self.has_named(pod, container, object)).then(|| logged.under(symptom))
        })
    }

    /// Whether this container, or its like in an earlier pod of the same account, has logged the object or its API group.
    fn has_named(&self, pod: &Value, container: &str, object: &Value) -> bool {
        let account = &pod["spec"]["serviceAccountName"];
        let alike = self.state.ever(kinds::POD).map(|seen| &*seen.object);
        let alike: Vec<_> = alike
            .filter(|other| other.namespace() == pod.namespace() && other["spec"]["serviceAccountName"] == *account)
            .collect();
        let is_of_them =
            |source: &LogSource| source.container() == Some(container) && alike.iter().any(|pod| source.is_of(pod));
        let kind = object.text("/kind").to_lowercase();
        let group =
            object.text("/apiVersion").split_once('/').map(|(group, _)| group).filter(|group| group.contains('.'));
        self.state.lines_of(0, |lines| is_of_them(&lines.source)).rev().take(LINES_SEARCHED).any(|line| {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && !".-".contains(c));
            line.to_lowercase().contains(&kind) && words.any(|word| word == object.name() || Some(word) == group)
        })
    }
}
