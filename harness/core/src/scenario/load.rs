//! From paths on the command line to cells.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::Value;

use super::matrix::{self, Matrix};
use super::references::{self, Scope, Values};
use super::shared::Shared;
use super::step::{Action, Method, Step};
use super::{Scenario, When, validate};
use crate::base::version::Wanted;
use crate::check::WrittenCheck;
use crate::history::Division;
use crate::yaml::{self, Content, Invalid, Node, Problem, Source, Span, Spanned};

const FORMAT: &str = "1";
const CELLS_WORTH_A_THREAD: usize = 100;
/// A cell of 20 steps takes some 100 KB, so a caller that needs only ids is never given more than these at once.
const CELLS_IN_A_BATCH: usize = 800;
/// Keys that are read before references are replaced.
const EXPANSION_KEYS: [&str; 4] = ["vars", "matrix", "include", "exclude"];

/// `KEY=VALUE` from `--set` or `--only`.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub key: String,
    pub value: String,
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
        Ok(Self { key: key.to_owned(), value: value.to_owned() })
    }
}

impl Assignment {
    /// The value as typed, or as YAML when it is a list or a map.
    pub fn node(&self) -> Result<Node, Invalid> {
        if !self.value.starts_with(['[', '{']) {
            return Ok(Node::scalar(&self.value, true, Span::default()));
        }
        let documents = Source::new(format!("the value of {}", self.key), &self.value).documents()?;
        let mut value = documents[0].placed_at(Span::default());
        anchor_files(&mut value);
        Ok(value)
    }
}

/// A build that is typed in a shell is relative to that shell's folder, if it is there.
fn anchor_files(value: &mut Node) {
    match &mut value.content {
        Content::List(items) => items.iter_mut().for_each(anchor_files),
        Content::Map(entries) => {
            for (key, value) in entries {
                let file = value.text().filter(|path| key.text() == Some("file") && Path::new(path).is_file());
                match file.and_then(|path| std::path::absolute(path).ok()) {
                    Some(path) => *value = Node::scalar(path.display().to_string(), false, value.span),
                    None => anchor_files(value),
                }
            }
        }
        Content::Scalar { .. } => {}
    }
}

/// One point of a scenario's matrix, with every reference replaced.
#[derive(Clone)]
pub struct Cell {
    pub id: String,
    pub file: Arc<Source>,
    pub scenario: Scenario,
    pub(super) point: Values,
    /// The indices in the file of the steps that the cell runs: all, unless a checkpoint divides them.
    pub(super) part: std::ops::Range<usize>,
    /// How a checkpoint divided the cell, if one did.
    pub(super) division: Division,
    /// Any cell may show its bugs and none must, as when `bisect` looks for where they show.
    pub(super) has_open_bugs: bool,
    /// What `scenario` was read from.
    pub(super) tree: Node,
    /// The names of the scenario's vars and axes.
    pub settable: Vec<String>,
    /// Names and values that the cell took from the environment.
    pub environment: Vec<(String, String)>,
}

impl Cell {
    /// Whether this `when` matches the cell. A missing one matches every cell.
    pub fn is(&self, when: Option<&When>) -> bool {
        when.is_none_or(|when| matrix::matches(when, &self.point))
    }

    /// The steps that run in this cell, each with its number in the file.
    pub fn steps(&self) -> impl Iterator<Item = (usize, &Step)> {
        let numbered = self.scenario.steps.iter().enumerate().map(|(index, step)| (index + 1, &step.value));
        numbered.filter(|(number, step)| self.part.contains(&(number - 1)) && self.is(step.when.as_ref()))
    }

    /// The faults of a step that fire in this cell.
    pub fn faults<'a>(&self, step: &'a Step) -> impl Iterator<Item = &'a Step> {
        step.faults.iter().map(|fault| &fault.value).filter(|fault| self.is(fault.when.as_ref()))
    }

    /// What the cell's steps do, faults included.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.steps().flat_map(|(_, step)| [step].into_iter().chain(self.faults(step))).map(|step| &step.action)
    }

    /// Each version that the cell installs, the cluster's first.
    pub fn installed_versions(&self) -> impl Iterator<Item = &Spanned<Wanted>> {
        self.scenario.cluster.versions().chain(self.actions().flat_map(Action::versions))
    }

    /// The images that the cell's hops bring.
    pub fn images_of_hops(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.actions().flat_map(|action| if let Action::Upgrade(upgrade) = action { &upgrade.images[..] } else { &[] })
    }

    /// Whether a step adds a server, if only in place of another.
    pub fn adds_servers(&self) -> bool {
        self.steps().any(|(_, step)| match &step.action {
            Action::Join(join) => join.role.is_server(),
            Action::Upgrade(upgrade) => upgrade.method == Method::Replace,
            _ => false,
        })
    }

    pub fn signature_checks(&self) -> impl Iterator<Item = &WrittenCheck> {
        self.scenario.bug.iter().flat_map(|bug| bug.signature.iter())
    }

    /// Every check, wherever it stands.
    pub fn checks(&self) -> impl Iterator<Item = &WrittenCheck> {
        let throughout = self.scenario.throughout.iter().flat_map(|throughout| throughout.checks.iter());
        self.steps().flat_map(|(_, step)| step.checks()).chain(throughout).chain(self.signature_checks())
    }

    pub fn matrix(&self) -> IndexMap<String, Value> {
        self.point.iter().map(|(axis, value)| (axis.clone(), value.as_typed())).collect()
    }

    /// The `--only` values that select just this cell.
    pub fn only(&self) -> impl Iterator<Item = String> {
        self.labels().map(|(axis, label)| format!("{axis}={label}"))
    }

    /// Each axis, and how its value appears in the id.
    pub fn labels(&self) -> impl Iterator<Item = (String, String)> {
        self.point.iter().map(|(axis, value)| (axis.clone(), matrix::label(value)))
    }

    /// The name of the cell's folder.
    ///
    /// Ids that differ only in characters that a file name cannot hold still get folders of their own.
    pub fn folder_name(&self) -> String {
        let id = self.id.replacen('/', ",", 1);
        match crate::base::text::file_name(&id) {
            name if name == id => name,
            name => format!("{name}-{}", &crate::base::text::sha256_of_text(&self.id)[..8]),
        }
    }

    pub fn beside(&self, path: &str, typed_at: Span) -> PathBuf {
        self.file.beside(path, typed_at)
    }
}

/// A scenario file that has been parsed, and whose matrix has not been expanded yet.
pub struct ScenarioFile {
    source: Arc<Source>,
    root: Node,
    vars: Values,
    matrix: Matrix,
    shared: Shared,
}

impl ScenarioFile {
    pub fn read(path: &Path) -> Result<Self, Invalid> {
        Self::parse(Source::read(path)?)
    }

    pub fn parse(source: Source) -> Result<Self, Invalid> {
        let documents = source.documents()?;
        let parts = only_document(documents).and_then(|root| Ok((Matrix::read(&root)?, root)));
        let (matrix, root) = parts.map_err(|problem| source.explain(problem))?;
        let vars = root.get("vars").map_or(&[][..], Node::entries);
        let vars = vars.iter().map(|(name, value)| (matrix::label(name), value.clone())).collect();
        let mut shared = Shared::default();
        if let Some(steps) = root.get("steps") {
            shared.read(steps, &source, &[]).map_err(|problem| source.explain(problem))?;
        }
        Ok(Self { source: Arc::new(source), root, vars, matrix, shared })
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.root.get("tags").into_iter().flat_map(Node::items).filter_map(Node::text)
    }

    /// The names that `--set` can override.
    pub fn settable(&self) -> impl Iterator<Item = &str> {
        self.vars.keys().map(String::as_str).chain(self.matrix.axis_names())
    }

    /// Overrides the var or axis of this name, if there is one.
    pub fn set(&mut self, key: &str, value: &Node) -> Result<(), Problem> {
        if let Some(var) = self.vars.get_mut(key) {
            *var = value.clone();
        }
        if self.matrix.has_axis(key) { self.matrix.set(key, value) } else { Ok(()) }
    }

    pub fn knows(&self, matcher: &IndexMap<String, Value>) -> Result<(), Problem> {
        self.matrix.verify(matcher)
    }

    /// The cells that `only` matches, each one validated with the files that it names.
    pub fn cells(&self, only: &IndexMap<String, Value>) -> Result<Vec<Cell>, Invalid> {
        let mut cells = Vec::new();
        self.in_batches(only, |batch| {
            cells.extend(batch);
            Ok(())
        })?;
        Ok(cells)
    }

    /// Hands over what `cells` returns, a few at a time. Returns warnings about the files that they name.
    pub fn in_batches(
        &self,
        only: &IndexMap<String, Value>,
        mut take: impl FnMut(Vec<Cell>) -> Result<(), Invalid>,
    ) -> Result<Vec<String>, Invalid> {
        let mut files = validate::SeenFiles::default();
        self.expand(only, |batch| {
            batch.iter().try_for_each(|cell| files.verify(cell))?;
            take(batch)
        })?;
        Ok(files.warnings)
    }

    /// As `cells`, for cells that will not act, and so need none of their manifests, charts and images.
    pub fn cells_without_files(&self, only: &IndexMap<String, Value>) -> Result<Vec<Cell>, Invalid> {
        let mut cells = Vec::new();
        self.expand(only, |batch| {
            cells.extend(batch);
            Ok(())
        })?;
        Ok(cells)
    }

    fn expand(
        &self,
        only: &IndexMap<String, Value>,
        mut take: impl FnMut(Vec<Cell>) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        let explain = |problem| self.source.explain(references::without_secret_variables(problem, &self.source));
        let mut ids = HashSet::new();
        let mut whens = HashSet::new();
        let mut validated = |cell: Result<Cell, Problem>| {
            let cell = cell?;
            if !ids.insert(cell.id.clone()) {
                let span = self.root.get("matrix").unwrap_or(&self.root).span;
                let problem = Problem::at(span, format!("two cells have the id {}", cell.id));
                return Err(problem.fix("remove the repeated value, or give each map value an `id`"));
            }
            validate::cell(&cell, &self.matrix, &mut whens).map(|()| cell)
        };
        let mut points = self.matrix.points(&self.root).map_err(explain)?.filter(|point| matrix::matches(only, point));
        // The first cell goes alone. A mistake is mostly in every cell, and may cost much to find in each.
        let mut batch: Vec<_> = points.by_ref().take(1).collect();
        while !batch.is_empty() {
            let made: Vec<_> =
                batch.into_par_iter().with_min_len(CELLS_WORTH_A_THREAD).map(|point| self.cell(point)).collect();
            take(made.into_iter().map(&mut validated).collect::<Result<_, _>>().map_err(explain)?)?;
            batch = points.by_ref().take(CELLS_IN_A_BATCH).collect();
        }
        Ok(())
    }

    fn cell(&self, point: Values) -> Result<Cell, Problem> {
        let environment = Default::default();
        let values = Default::default();
        let scope = Scope { matrix: &point, vars: &self.vars, environment: &environment, values: &values };
        let mut entries = Vec::new();
        for (key, value) in self.root.entries() {
            let is_expansion_key = key.text().is_some_and(|key| EXPANSION_KEYS.contains(&key));
            if is_expansion_key && value.is_null() {
                continue;
            }
            // The contents of these keys are already read. Only their shape is left to verify.
            let value = match &value.content {
                Content::Map(_) if is_expansion_key && matches!(key.text(), Some("vars" | "matrix")) => continue,
                _ if is_expansion_key => value.clone(),
                _ if key.text() == Some("steps") => self.shared.resolve(value, &scope)?,
                _ => scope.resolve(value)?,
            };
            entries.push((key.clone(), value));
        }
        let mut tree = Node { span: self.root.span, content: Content::Map(entries) };
        super::pasted::write_out(&mut tree, &self.source)?;
        let scenario: Scenario = yaml::read(&tree)?;
        let environment = environment.into_inner();
        let settable = self.settable().map(str::to_owned).collect();
        let mut cell = Cell {
            id: scenario.name.value.clone(),
            file: self.source.clone(),
            division: Division::Whole,
            has_open_bugs: false,
            part: 0..scenario.steps.len(),
            scenario,
            point,
            tree,
            settable,
            environment,
        };
        if !cell.point.is_empty() {
            cell.id = format!("{}/{}", cell.id, cell.only().collect::<Vec<_>>().join(","));
        }
        Ok(cell)
    }
}

fn only_document(mut documents: Vec<Node>) -> Result<Node, Problem> {
    if let Some(second) = documents.get(1) {
        return Err(
            Problem::at(second.span, "a scenario file holds one document").fix("move this one to a file of its own")
        );
    }
    let root = documents.pop().ok_or_else(|| Problem::new("the file is empty").fix("start one with `hopcheck new`"))?;
    match root.get("hopcheck") {
        Some(format) if format.text() == Some(FORMAT) => Ok(root),
        Some(format) => {
            Err(Problem::at(format.span, format!("this hopcheck reads format {FORMAT}, not `{}`", format.flow()))
                .fix("write `hopcheck: 1`, or use a newer hopcheck"))
        }
        None => Err(Problem::at(root.span, "this is not a scenario").fix("start it with `hopcheck: 1`")),
    }
}
