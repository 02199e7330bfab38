//! `use`: steps that are kept in another file.

use std::collections::HashMap;
use std::path::PathBuf;

use super::matrix::label;
use super::references::Scope;
use super::repeated::{Placed, with_unique_names};
use crate::yaml::{Content, Node, Problem, Source};

const KEYS: [&str; 3] = ["use", "with", "when"];
const MOST_USES: usize = 1000;

/// The path and the steps of each used file, by where its `use` starts.
#[derive(Default)]
pub struct Shared(HashMap<usize, (PathBuf, Node)>);

impl Shared {
    /// Reads every file that these steps use, and that those use. `source` takes them in, so that errors in them
    /// point at their own lines.
    pub fn read(&mut self, steps: &Node, source: &Source, within: &[PathBuf]) -> Result<(), Problem> {
        for (step, path) in steps.items().iter().filter_map(|step| Some((step, step.get("use")?))) {
            if let Some((key, _)) = step.entries().iter().find(|(key, _)| !KEYS.contains(&label(key).as_str())) {
                return Err(Problem::unknown("key", &label(key), KEYS).or_at(key.span));
            }
            let refuse = |what: &str, fix: &str| Problem::at(path.span, what).fix(fix);
            let written = path.text().filter(|text| !text.contains("$("));
            let file = source.beside(
                written.ok_or_else(|| {
                    refuse("this is not a plain path", "write it out; choose among files with `when`")
                })?,
                path.span,
            );
            let used = Source::read(&file).map_err(|problem| problem.or_at(path.span))?;
            let file = file.canonicalize().unwrap_or(file);
            if within.contains(&file) || self.0.len() >= MOST_USES {
                return Err(refuse("this file uses itself, or files are used over 1000 times", "remove one `use`"));
            }
            let [steps] = <[Node; 1]>::try_from(source.include(used)?)
                .map_err(|_| refuse("this file is not one list of steps", "give it one document"))?;
            if !matches!(steps.content, Content::List(_)) {
                return Err(Problem::at(steps.span, "a file for `use` is a list of steps")
                    .fix("start each step with `-`, and leave out `steps:`"));
            }
            self.0.insert(step.span.start, (file.clone(), steps.clone()));
            self.read(&steps, source, &[within, &[file]].concat())?;
        }
        Ok(())
    }

    /// The steps with their references replaced, and each `use` replaced by the steps that it names.
    pub fn resolve(&self, steps: &Node, scope: &Scope<'_>) -> Result<Node, Problem> {
        if self.0.is_empty() || !matches!(steps.content, Content::List(_)) {
            return scope.resolve(steps);
        }
        let named = with_unique_names(self.expand(steps, scope)?, scope.matrix);
        Ok(Node { span: steps.span, content: Content::List(named) })
    }

    fn expand(&self, steps: &Node, scope: &Scope<'_>) -> Result<Vec<Placed<'_>>, Problem> {
        let mut resolved = Vec::new();
        for (index, step) in steps.items().iter().enumerate() {
            let Some((file, used)) = self.0.get(&step.span.start).filter(|_| step.get("use").is_some()) else {
                let own = Some(scope.resolve(step)?).filter(|step| !step.is_null());
                resolved.extend(own.map(|step| Placed { step, file: None, uses: Vec::new() }));
                continue;
            };
            let mut vars = scope.vars.clone();
            if let Some(with) = step.get("with").filter(|with| !matches!(with.content, Content::Map(_))) {
                return Err(Problem::at(with.span, "`with` is a map").fix("write it like {target: 1.33.4}"));
            }
            for (name, value) in step.get("with").map_or(&[][..], Node::entries) {
                vars.insert(label(name), scope.resolve(value)?);
            }
            let when = step.get("when").map(|when| scope.resolve(when)).transpose()?;
            for inner in self.expand(used, &Scope { vars: &vars, ..*scope })? {
                resolved.push(Placed {
                    step: narrowed(&inner.step, when.as_ref())?,
                    file: inner.file.or(Some(file)),
                    uses: [&[index], &inner.uses[..]].concat(),
                });
            }
        }
        Ok(resolved)
    }
}

/// The step, running only in the cells that both its own `when` and this one match.
fn narrowed(step: &Node, when: Option<&Node>) -> Result<Node, Problem> {
    let Some(when) = when else { return Ok(step.clone()) };
    let own = step.get("when").map_or(&[][..], Node::entries);
    if let Some((key, _)) = own.iter().find(|(key, _)| when.get(&label(key)).is_some()) {
        return Err(
            Problem::at(key.span, "the `use` of this file has a `when` on the same axis").fix("keep one of the two")
        );
    }
    let both = if own.is_empty() {
        when.clone()
    } else {
        Node { span: when.span, content: Content::Map([own, when.entries()].concat()) }
    };
    let others = step.entries().iter().filter(|(key, _)| key.text() != Some("when")).cloned();
    Ok(Node {
        span: step.span,
        content: Content::Map(others.chain([(Node::scalar("when", true, when.span), both)]).collect()),
    })
}
