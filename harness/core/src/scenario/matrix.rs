//! A matrix's points, their ids, and the one matcher behind `when`, `exclude` and `--only`.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::references::Values;
use crate::yaml::{Content, Node, Problem, plain};

const MAX_CELLS: usize = 100_000;

#[derive(Default)]
pub struct Matrix {
    axes: IndexMap<String, Vec<Node>>,
    included: Vec<Values>,
    /// Values that `--set` took off their axis. A `when` may still name them.
    replaced: Vec<(String, Node)>,
}

/// How a value appears in a cell's id.
pub fn label(value: &Node) -> String {
    match (&value.content, value.get("id")) {
        (_, Some(id)) => label(id),
        _ if value.is_null() => "null".into(),
        (Content::Scalar { text, .. }, _) => text.clone(),
        (Content::List(items), _) => items.iter().map(label).collect::<Vec<_>>().join("_"),
        (Content::Map(entries), _) => entries.iter().map(|(_, value)| label(value)).collect::<Vec<_>>().join("_"),
    }
}

impl Matrix {
    pub fn read(root: &Node) -> Result<Self, Problem> {
        let mut matrix = Self::default();
        for (axis, values) in root.get("matrix").map_or(&[][..], Node::entries) {
            matrix.axes.insert(label(axis), super::axis::values(values)?);
        }
        for extra in root.get("include").filter(|list| !list.is_null()).map_or(&[][..], Node::items) {
            if let Some(unknown) = extra.keys().find(|key| !matrix.has_axis(key)) {
                return Err(Problem::unknown("axis", unknown, matrix.axis_names()).or_at(extra.span));
            }
            let value =
                |axis: &str| match extra.get(axis) {
                    Some(value) => Ok((axis.to_owned(), value.clone())),
                    None => Err(Problem::at(extra.span, format!("this cell has no `{axis}`"))
                        .fix("give it a value for every axis")),
                };
            let point = matrix.axis_names().map(value).collect::<Result<_, _>>()?;
            matrix.included.push(point);
        }
        Ok(matrix)
    }

    pub fn axis_names(&self) -> impl Iterator<Item = &str> {
        self.axes.keys().map(String::as_str)
    }

    pub fn has_axis(&self, name: &str) -> bool {
        self.axes.contains_key(name)
    }

    /// Replaces an axis's values. A value that is the id of an old one stands for it.
    pub fn set(&mut self, axis: &str, values: &Node) -> Result<(), Problem> {
        let old: Vec<Node> = self.known_values(axis).cloned().collect();
        let pick = |new: &Node| old.iter().find(|old| label(old) == label(new)).unwrap_or(new).clone();
        let new: Vec<Node> = super::axis::values(values)?.iter().map(pick).collect();
        self.included.retain(|point| new.contains(&point[axis]));
        self.axes.insert(axis.to_owned(), new);
        self.replaced.extend(old.into_iter().map(|value| (axis.to_owned(), value)));
        Ok(())
    }

    fn known_values<'a>(&'a self, axis: &'a str) -> impl Iterator<Item = &'a Node> {
        let replaced = self.replaced.iter().filter(move |(name, _)| name == axis).map(|(_, value)| value);
        let included = self.included.iter().filter_map(move |point| point.get(axis));
        self.axes.get(axis).into_iter().flatten().chain(included).chain(replaced)
    }

    /// Every point, with the last axis changing fastest. Each is made only when it is asked for.
    pub fn points(&self, root: &Node) -> Result<impl Iterator<Item = Values>, Problem> {
        let size = self.axes.values().fold(1usize, |size, values| size.saturating_mul(values.len()));
        if size > MAX_CELLS {
            let span = root.get("matrix").unwrap_or(root).span;
            return Err(Problem::at(span, format!("this matrix has over {MAX_CELLS} cells"))
                .fix("split it into several scenarios"));
        }
        let mut excluded = Vec::new();
        for written in root.get("exclude").filter(|list| !list.is_null()).map_or(&[][..], Node::items) {
            let matcher = crate::yaml::read(written)?;
            self.verify(&matcher).map_err(|problem| problem.or_at(written.span))?;
            excluded.push(matcher);
        }
        let is_kept = move |point: &Values| !excluded.iter().any(|matcher| matches(matcher, point));
        let mut seen = HashSet::new();
        let is_new = |point: &&Values| {
            !self.twin_of(point).is_some_and(|twin| is_kept(&twin))
                && seen.insert(point.values().map(label).collect::<Vec<_>>())
        };
        let included: Vec<_> = self.included.iter().filter(is_new).cloned().collect();
        Ok((0..size).map(move |number| self.point(number, size)).filter(is_kept).chain(included))
    }

    /// The point of this number, among the `size` points of the axes' product.
    fn point(&self, number: usize, mut size: usize) -> Values {
        let pick = |(axis, values): (&String, &Vec<Node>)| {
            size /= values.len();
            (axis.clone(), values[number / size % values.len()].clone())
        };
        self.axes.iter().map(pick).collect()
    }

    /// The point of the axes' product that has the same id as this one.
    fn twin_of(&self, point: &Values) -> Option<Values> {
        let pick = |(axis, values): (&String, &Vec<Node>)| {
            let wanted = label(&point[axis]);
            Some((axis.clone(), values.iter().find(|value| label(value) == wanted)?.clone()))
        };
        self.axes.iter().map(pick).collect()
    }

    /// Refuses a matcher with a misspelt axis or value, which would match nothing, and so silently test nothing.
    pub fn verify(&self, matcher: &IndexMap<String, Value>) -> Result<(), Problem> {
        for (path, wanted) in matcher {
            let axis = path.split('.').next().unwrap_or_default();
            if !self.has_axis(axis) {
                return Err(Problem::unknown("axis", axis, self.axis_names()));
            }
            let known: Vec<_> = self.known_values(axis).filter_map(|value| reach(value, path)).collect();
            if let Some(stray) = choices(wanted).iter().find(|choice| !known.iter().any(|value| is(value, choice))) {
                let known: Vec<_> = known.into_iter().map(label).collect();
                return Err(Problem::unknown(
                    &format!("value of {path}"),
                    &plain(stray),
                    known.iter().map(String::as_str),
                ));
            }
        }
        Ok(())
    }
}

/// Whether the point has, for each key of the matcher, one of the values given there.
pub fn matches(matcher: &IndexMap<String, Value>, point: &Values) -> bool {
    matcher.iter().all(|(path, wanted)| {
        let value = path.split('.').next().and_then(|axis| reach(point.get(axis)?, path));
        value.is_some_and(|value| choices(wanted).iter().any(|choice| is(value, choice)))
    })
}

fn choices(wanted: &Value) -> &[Value] {
    wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice)
}

/// Follows a path such as `hop.from` into the value of its axis.
fn reach<'a>(axis_value: &'a Node, path: &str) -> Option<&'a Node> {
    path.split('.').skip(1).try_fold(axis_value, |value, key| value.get(key))
}

/// Whether a value of an axis is the one that `choice` names, by its id, its content or its version.
fn is(value: &Node, choice: &Value) -> bool {
    let version = |text: &str| crate::base::version::Wanted::try_from(text.to_owned()).ok();
    let label = label(value);
    let text = plain(choice);
    // Two spellings of a version have the same digits, and most pairs need no closer look than that.
    let has_same_digits = label.bytes().filter(u8::is_ascii_digit).eq(text.bytes().filter(u8::is_ascii_digit));
    label == text
        || value.as_typed() == *choice
        || (has_same_digits && version(&text).is_some_and(|wanted| version(&label) == Some(wanted)))
}
