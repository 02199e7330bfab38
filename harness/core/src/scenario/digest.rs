//! A digest of what a cell does and checks, by which two runs can tell that their scenario differed.

use serde_json::{Value, json};

use super::Cell;
use crate::base::text::sha256_of_text;
use crate::history::{Redactor, marker};

/// The keys besides `steps` that bear on a verdict. The others describe the scenario, or expand it to cells.
const KEYS: [&str; 3] = ["cluster", "throughout", "bug"];

impl Cell {
    /// Comments, layout, the order of keys and the steps of other cells do not count. Neither do secrets, so that
    /// nobody can try guesses against the digest.
    pub fn digest(&self, redactor: &Redactor) -> String {
        let own = KEYS.into_iter().filter_map(|key| Some((key.to_owned(), self.tree.get(key)?.as_typed())));
        let mut scenario = Value::Object(own.collect());
        scenario["steps"] = self.steps().map(|(number, _)| self.step_as_typed(number)).collect();
        let mut parts = vec![scenario];
        for action in self.actions() {
            parts.extend(self.objects_in_files_of(action));
            parts.extend(self.values_in_files_of(action));
        }
        parts.iter_mut().for_each(|part| redactor.clean_scenario(part));
        let mut all = json!(parts);
        all.sort_all_objects();
        sha256_of_text(&*marker::without_digests(&all.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::ScenarioFile;

    const SCENARIO: &str = "
hopcheck: 1
name: it
matrix: {cis: [false, true]}
cluster: {version: 1.33.4, agents: 1}
steps:
  - apply: map.yaml
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: first-password}}
  - {exec: only-with-cis, when: {cis: true}}
  - expect: [pods: {name: web}]
";
    const MANIFEST: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {colour: red}}";

    /// The digest of the first cell, after this replacement in the scenario and in its manifest.
    fn digest_after(from: &str, to: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("it.yaml", SCENARIO), ("map.yaml", MANIFEST)] {
            std::fs::write(folder.path().join(name), text.replace(from, to)).unwrap();
        }
        let cells = ScenarioFile::read(&folder.path().join("it.yaml")).unwrap().cells(&Default::default()).unwrap();
        let redactor = Redactor::default();
        cells[0].teach_secrets(&redactor);
        cells[0].digest(&redactor)
    }

    #[test]
    fn only_an_edit_that_bears_on_the_cell_changes_its_digest() {
        let original = digest_after("", "");
        for (from, to, is_an_edit) in [
            ("name: it", "name: it # a comment\nabout: words\ntags: [new]", false),
            ("\n", "\r\n", false),
            ("version: 1.33.4, agents: 1", "agents: 1, version: '1.33.4'", false),
            ("only-with-cis", "another-command", false),
            ("first-password", "second-password", false),
            ("agents: 1", "agents: 2", true),
            ("name: web", "name: shop", true),
            ("colour: red", "colour: blue", true),
            ("steps:", "throughout: [api: {max-outage: 10s}]\nsteps:", true),
        ] {
            assert!(SCENARIO.contains(from) || MANIFEST.contains(from), "{from}");
            assert_eq!(digest_after(from, to) != original, is_an_edit, "{to}");
        }
    }
}
