//! The secrets that a cell brings, and the names that must never be taken for them.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Cell;
use super::step::{Action, Put};
use crate::base::files;
use crate::history::Redactor;
use crate::values::Document;
use crate::yaml::{Node, Source, manifest};

/// A larger file is a program or data, and is not searched for secrets.
const LARGEST_SETTINGS_FILE: u64 = 1 << 20;

/// The words that a scenario chooses among, such as `enforcing`. A stored one could not be read without them.
static KEYWORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut keywords = Vec::new();
    gather_keywords(&super::json_schema(), false, &mut keywords);
    keywords
});

impl Cell {
    /// Teaches the redactor the secrets and the names in the cell's own text and in its local files.
    pub fn teach_secrets(&self, redactor: &Redactor) {
        let own_names = [self.id.clone(), self.folder_name(), self.file.path.display().to_string()];
        let labels = self.labels().map(|(_, label)| label);
        own_names.into_iter().chain(labels).for_each(|name| redactor.learn_name(&name));
        KEYWORDS.iter().for_each(|keyword| redactor.learn_name(keyword));

        self.environment.iter().for_each(|(name, value)| redactor.learn_named(name, value));
        redactor.learn_named_in(&self.vars());
        self.matrix().values().for_each(|value| redactor.learn_named_in(value));
        redactor.learn_from_scenario(self.resolved());
        for action in self.actions() {
            self.objects_in_files_of(action).for_each(|object| redactor.learn_from(&object));
            self.values_in_files_of(action).for_each(|values| redactor.learn_named_in(&values));
            if let Action::Put(put) = action {
                self.teach_secrets_of_put(put, redactor);
            }
        }
    }

    /// The objects in an action's local manifests. A file that cannot be read is reported by the step that needs it.
    pub(super) fn objects_in_files_of(&self, action: &Action) -> impl Iterator<Item = Value> {
        let paths = action.manifests().filter_map(|document| self.path_of(document));
        paths.flat_map(|path| manifest::read(&path).unwrap_or_default())
    }

    /// The documents in an action's local files of Helm values.
    pub(super) fn values_in_files_of(&self, action: &Action) -> impl Iterator<Item = Value> {
        let files = action.values().iter().filter_map(|document| Source::read(&self.path_of(document)?).ok());
        files.flat_map(|file| manifest::documents_as_typed(&file))
    }

    fn path_of(&self, document: &crate::yaml::Spanned<Document>) -> Option<std::path::PathBuf> {
        match &document.value {
            Document::Path(path) => Some(self.beside(path, document.span)),
            Document::Inline(_) | Document::Url(_) => None,
        }
    }

    /// A file's name says whether all of it is secret, as a key's name does for its value.
    fn teach_secrets_of_put(&self, put: &Put, redactor: &Redactor) {
        let learn = |path: &str, text: &str| redactor.learn_named(path.rsplit('/').next().unwrap_or_default(), text);
        let learn_under_each_path = |text: &str| put.path.iter().for_each(|path| learn(path, text));
        put.content.iter().for_each(|text| learn_under_each_path(text));
        let Some(source) = put.file.as_ref().map(|file| self.beside(file, file.span)) else { return };
        for file in files::all_under(&source).unwrap_or_default() {
            let is_small = file.metadata().is_ok_and(|found| found.len() <= LARGEST_SETTINGS_FILE);
            match is_small.then(|| std::fs::read_to_string(&file)) {
                Some(Ok(text)) if file == source => learn_under_each_path(&text),
                Some(Ok(text)) => learn(&file.to_string_lossy(), &text),
                _ => {}
            }
        }
    }

    /// The file's vars. One that just passes on a variable of the environment has that one's value.
    fn vars(&self) -> Value {
        let documents = if self.settable.is_empty() { Vec::new() } else { self.file.documents().unwrap_or_default() };
        let mut vars = documents.first().and_then(|root| root.get("vars")).map(Node::as_typed).unwrap_or_default();
        for var in vars.as_object_mut().into_iter().flat_map(|vars| vars.values_mut()) {
            if let Some((_, value)) = self.environment.iter().find(|(name, _)| *var == format!("$(env.{name})")) {
                *var = json!(value);
            }
        }
        vars
    }

    /// Takes the secrets out of the steps' titles. That must come before a title is cut, which may halve a secret.
    pub fn clean_titles(&mut self, redactor: &Redactor) {
        for step in &mut self.scenario.steps.value {
            step.value.clean_detail = Some(redactor.clean_strictly(&step.action.title_detail()));
        }
    }

    pub fn matrix_without_secrets(&self, redactor: &Redactor) -> IndexMap<String, Value> {
        let mut matrix = self.matrix();
        matrix.values_mut().for_each(|value| redactor.clean_scenario(value));
        matrix
    }
}

fn gather_keywords(schema: &Value, is_keyword: bool, keywords: &mut Vec<String>) {
    match schema {
        Value::String(word) if is_keyword => keywords.push(word.clone()),
        Value::Array(items) => items.iter().for_each(|item| gather_keywords(item, is_keyword, keywords)),
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| gather_keywords(field, key == "enum" || key == "const", keywords))
        }
        _ => {}
    }
}
