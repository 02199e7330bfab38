//! The paths and flags that choose cells.

use std::collections::HashMap;
use std::path::PathBuf;

use hopcheck_core::scenario::{Assignment, Cell, ScenarioFile, find_files};
use hopcheck_core::yaml::{Invalid, Problem};
use indexmap::IndexMap;
use serde_json::Value;

#[derive(clap::Args)]
pub struct Selection {
    /// Scenario files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only scenarios with one of these tags
    #[arg(long, env = "HOPCHECK_TAG", value_delimiter = ',')]
    tag: Vec<String>,
    /// Only cells with this matrix value. The same key twice means either value
    #[arg(long, env = "HOPCHECK_ONLY", value_name = "KEY=VALUE")]
    only: Vec<Assignment>,
    /// Override a var or an axis. Write [a,b] for several values
    #[arg(long, env = "HOPCHECK_SET", value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
}

impl Selection {
    /// The cells, or `None` after saying that there are none.
    pub fn some_cells(&self) -> Result<Option<Vec<Cell>>, Invalid> {
        let mut cells = Vec::new();
        Ok(self.in_batches(|batch| cells.extend(batch))?.map(|_| cells))
    }

    /// Hands over the cells a few at a time, and reports every invalid file, not just the first.
    ///
    /// Returns warnings about the files that the cells name, or `None` after saying that there are no cells.
    pub fn in_batches(&self, mut take: impl FnMut(Vec<Cell>)) -> Result<Option<Vec<String>>, Invalid> {
        let mut files = Vec::new();
        let mut problems = Vec::new();
        let found = find_files(&self.paths)?;
        found.warnings.iter().for_each(|warning| super::warn(warning));
        for path in found.files {
            ScenarioFile::read(&path).map(|file| files.push(file)).unwrap_or_else(|problem| problems.push(problem.0));
        }
        files.retain(|file| self.tag.is_empty() || file.tags().any(|tag| self.tag.iter().any(|wanted| wanted == tag)));
        if problems.is_empty() && !files.is_empty() {
            self.apply_overrides(&mut files)?;
        }
        let only = self.matcher()?;
        // In a folder, only some scenarios need have the axis.
        if let Some(Err(unknown)) =
            files.iter().map(|file| file.knows(&only)).min_by_key(Result::is_err).filter(|_| problems.is_empty())
        {
            return Err(Invalid(format!("--only: {}", Invalid::from(unknown))));
        }
        let mut homes = HashMap::new();
        let mut warnings = Vec::new();
        for file in &files {
            let made = file.in_batches(&only, |batch| {
                for cell in &batch {
                    if let Some(other) = homes.insert(cell.id.clone(), cell.file.clone()) {
                        let problem = format!("{} also has the cell {}", other.path.display(), cell.id);
                        let problem = Problem::at(cell.scenario.name.span, problem);
                        return Err(cell.file.explain(problem.fix("give each scenario its own name")));
                    }
                }
                take(batch);
                Ok(())
            });
            made.map(|found| warnings.extend(found)).unwrap_or_else(|problem| problems.push(problem.0));
        }
        if !problems.is_empty() {
            return Err(Invalid(problems.join("\n\nerror: ")));
        }
        if homes.is_empty() {
            super::complain("no cell is selected; check the paths, --tag and --only");
        }
        Ok(Some(warnings).filter(|_| !homes.is_empty()))
    }

    fn apply_overrides(&self, files: &mut [ScenarioFile]) -> Result<(), Invalid> {
        for assignment in &self.set {
            if !files.iter().any(|file| file.settable().any(|name| name == assignment.key)) {
                let unknown =
                    Problem::unknown("var or axis", &assignment.key, files.iter().flat_map(ScenarioFile::settable));
                return Err(Invalid(format!("--set: {}", Invalid::from(unknown))));
            }
            let value = assignment.node()?;
            files
                .iter_mut()
                .try_for_each(|file| file.set(&assignment.key, &value))
                .map_err(|problem| Invalid(format!("--set: {}", Invalid::from(problem))))?;
        }
        Ok(())
    }

    fn matcher(&self) -> Result<IndexMap<String, Value>, Invalid> {
        let mut choices: IndexMap<String, Vec<Value>> = IndexMap::new();
        for assignment in &self.only {
            choices
                .entry(assignment.key.clone())
                .or_default()
                .extend(assignment.node()?.items().iter().map(|item| item.as_typed()));
        }
        Ok(choices.into_iter().map(|(key, values)| (key, values.into())).collect())
    }

    pub fn assignments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.set.iter().map(|assignment| (assignment.key.as_str(), assignment.value.as_str()))
    }

    /// The arguments that select just this cell again.
    pub fn of_cell(&self, cell: &Cell) -> Vec<String> {
        let own = self.set.iter().filter(|assignment| cell.settable.contains(&assignment.key));
        let sets = own.flat_map(|assignment| ["--set".into(), format!("{}={}", assignment.key, assignment.value)]);
        [cell.file.path.display().to_string()]
            .into_iter()
            .chain(sets)
            .chain(cell.only().flat_map(|only| ["--only".into(), only]))
            .collect()
    }
}
