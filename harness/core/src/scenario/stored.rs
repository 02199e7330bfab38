//! A cell as a history's header holds it, and the same cell made again from that.

use std::sync::Arc;

use serde_json::Value;

use super::Cell;
use crate::history::{Division, Redactor, StoredScenario};
use crate::yaml::{self, Content, Invalid, Node, Source, Span};

/// The keys of a step that say how it is judged, and have no bearing on what it does.
const JUDGING_KEYS: [&str; 6] = ["name", "when", "throughout", "fails", "may-fail", "continue"];
/// The keys that say that too, in an `expect` step.
const EXPECT_KEYS: [&str; 3] = ["expect", "within", "for"];

impl Cell {
    /// Lets any cell show the scenario's bugs, and asks it of none.
    pub fn open_bugs(&mut self) {
        self.has_open_bugs = true;
        for bug in &mut self.scenario.bug.0 {
            bug.value.when = None;
            bug.value.intermittent = true;
        }
    }

    /// The files of signatures that the scenario names.
    pub fn signature_files(&self) -> Result<Vec<Source>, Invalid> {
        self.scenario.signatures.iter().map(|path| Ok(Source::read(&self.beside(path, path.span))?)).collect()
    }

    /// The cell for a header. `set` is what `--set` gave.
    pub fn stored(&self, set: &[(String, String)], redactor: &Redactor) -> Result<StoredScenario, Invalid> {
        let mut scenario = self.tree.as_typed();
        redactor.clean_scenario(&mut scenario);
        let mut is_quoted = Vec::new();
        list_quoting(&self.tree, &mut is_quoted);
        let own_settings = set.iter().filter(|(key, _)| self.settable.contains(key));
        Ok(StoredScenario {
            cell: self.id.clone(),
            scenario,
            quoted: (0..is_quoted.len()).filter(|index| is_quoted[*index]).collect(),
            matrix: self.matrix_without_secrets(redactor),
            set: own_settings.map(|(key, value)| (key.clone(), redactor.clean_setting(key, value))).collect(),
            division: self.division,
            has_open_bugs: self.has_open_bugs,
            signatures: self.signature_files()?.iter().map(|file| redactor.clean(&file.text).into_owned()).collect(),
        })
    }

    /// The cell that a header holds. It can be judged, and cannot act, since its files are not there.
    pub fn from_stored(stored: &StoredScenario) -> Result<Self, Invalid> {
        let tree = node_of(&stored.scenario, &stored.quoted, &mut 0);
        let scenario: super::Scenario = yaml::read(&tree)?;
        let point = stored.matrix.iter().map(|(axis, value)| (axis.clone(), node_of(value, &[], &mut 0)));
        let cell = Self {
            id: stored.cell.clone(),
            file: Arc::new(Source::new("the stored scenario", "")),
            part: 0..scenario.steps.len(),
            division: Division::Whole,
            has_open_bugs: false,
            scenario,
            point: point.collect(),
            tree,
            settable: Vec::new(),
            environment: Vec::new(),
        };
        Ok(cell.run_as(stored.division, stored.has_open_bugs))
    }

    /// The cell as a checkpoint, `--on` and `bisect` would have changed it.
    pub fn run_as(mut self, division: Division, has_open_bugs: bool) -> Self {
        if has_open_bugs {
            self.open_bugs();
        }
        match division {
            Division::Whole => self,
            Division::Before(place) => self.divided_at(place).0,
            Division::After(place) => self.divided_at(place).1,
            Division::Kept(place) => Self { part: place..self.part.end, division, ..self },
        }
    }

    /// The `cluster` key, as typed.
    pub fn cluster_as_typed(&self) -> Value {
        self.tree.get("cluster").map(Node::as_typed).unwrap_or_default()
    }

    /// The step of this number, as typed, without its `when` and the faults of other cells.
    pub fn step_as_typed(&self, number: usize) -> Value {
        let step = self.tree.get("steps").and_then(|steps| steps.items().get(number - 1));
        let mut step = step.map(Node::as_typed).unwrap_or_default();
        step.get_mut("faults").into_iter().for_each(|faults| self.keep_own(faults));
        step.as_object_mut().map(|keys| keys.shift_remove("when"));
        step
    }

    /// The steps that made the checkpoint which this cell starts from, as typed.
    pub fn steps_before_its_part(&self) -> Vec<Value> {
        let is_own = |number: &usize| self.is(self.scenario.steps[number - 1].when.as_ref());
        (1..=self.part.start).filter(is_own).map(|number| self.step_as_typed(number)).collect()
    }

    /// The keys of the step of this number that decide what it does to the cluster.
    pub fn action_as_typed(&self, number: usize) -> Value {
        let mut step = self.step_as_typed(number);
        if let Some(keys) = step.as_object_mut() {
            let is_expect = keys.contains_key("expect");
            let judges = |key: &str| JUDGING_KEYS.contains(&key) || (is_expect && EXPECT_KEYS.contains(&key));
            keys.retain(|key, _| !judges(key));
        }
        step
    }
}

/// Notes whether each scalar was quoted, in the order in which `node_of` counts them.
fn list_quoting(node: &Node, is_quoted: &mut Vec<bool>) {
    match &node.content {
        Content::Scalar { plain, .. } => is_quoted.push(!plain),
        Content::List(items) => items.iter().for_each(|item| list_quoting(item, is_quoted)),
        Content::Map(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|node| list_quoting(node, is_quoted))
        }
    }
}

/// The tree whose `as_typed` is this value. `count` is how many scalars came before it.
fn node_of(value: &Value, quoted: &[usize], count: &mut usize) -> Node {
    let span = Span::default();
    let content = match value {
        Value::Array(items) => Content::List(items.iter().map(|item| node_of(item, quoted, count)).collect()),
        Value::Object(fields) => {
            let entries = fields
                .iter()
                .map(|(key, field)| (node_of(&key.as_str().into(), quoted, count), node_of(field, quoted, count)));
            Content::Map(entries.collect())
        }
        scalar => {
            let was_quoted = scalar.is_string() && quoted.binary_search(count).is_ok();
            *count += 1;
            let text = yaml::plain(scalar);
            let stays_as_it_is = Node::scalar(&text, true, span).as_typed() == *scalar;
            Content::Scalar { text, plain: stays_as_it_is && !was_quoted }
        }
    };
    Node { span, content }
}
