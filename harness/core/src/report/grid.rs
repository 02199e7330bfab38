//! Each scenario's matrix, laid out in two dimensions.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::{CellResult, RunResult};

/// What fits beside the rows' labels on a laptop.
const MOST_COLUMNS: usize = 25;

#[derive(Serialize)]
pub struct Grid<'a> {
    scenario: &'a str,
    row_axes: Vec<&'a str>,
    headings: Vec<Heading<'a>>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Heading<'a> {
    axis: &'a str,
    /// Each value, and how many columns it covers.
    spans: Vec<(&'a str, usize)>,
}

#[derive(Serialize)]
struct Row<'a> {
    labels: Vec<&'a str>,
    /// Each column's cell, by its place in the run's list.
    cells: Vec<Option<usize>>,
}

pub fn of(run: &RunResult) -> Vec<Grid<'_>> {
    let mut scenarios: IndexMap<&str, Vec<(usize, &CellResult)>> = IndexMap::new();
    for (index, cell) in run.cells.iter().enumerate() {
        scenarios.entry(&cell.scenario).or_default().push((index, cell));
    }
    scenarios.into_iter().map(|(scenario, cells)| lay_out(scenario, &cells)).collect()
}

/// The last axes make the columns, as many as fit.
fn lay_out<'a>(scenario: &'a str, cells: &[(usize, &'a CellResult)]) -> Grid<'a> {
    let axes: Vec<_> = cells
        .iter()
        .flat_map(|(_, cell)| cell.labels.keys())
        .map(String::as_str)
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect();
    let key = |cell: &'a CellResult, axes: &[&str]| -> Vec<&'a str> {
        axes.iter().map(|axis| cell.labels.get(*axis).map_or("", String::as_str)).collect()
    };
    let keys = |axes: &[&str]| cells.iter().map(|(_, cell)| key(cell, axes)).collect::<IndexSet<_>>();
    let first_column_axis =
        (usize::from(axes.len() > 1)..=axes.len()).find(|split| keys(&axes[*split..]).len() <= MOST_COLUMNS);
    let (row_axes, column_axes) = axes.split_at(first_column_axis.unwrap_or(axes.len()));
    let mut columns: Vec<_> = keys(column_axes).into_iter().collect();
    // With some cells excluded, the order in which columns first appear would scatter an axis's values.
    let orders: Vec<_> = column_axes.iter().map(|axis| keys(&[axis])).collect();
    columns.sort_by_key(|column| {
        column.iter().zip(&orders).map(|(label, order)| order.get_index_of(&vec![*label])).collect::<Vec<_>>()
    });
    let places: HashMap<_, _> = cells.iter().map(|(index, cell)| (key(cell, &axes), *index)).collect();
    let heading = |(depth, axis): (usize, &&'a str)| {
        let runs = columns.chunk_by(|a, b| a[..=depth] == b[..=depth]);
        Heading { axis, spans: runs.map(|run| (run[0][depth], run.len())).collect() }
    };
    let row = |labels: Vec<&'a str>| {
        let cells = columns.iter().map(|column| places.get(&[&labels[..], column].concat()).copied()).collect();
        Row { labels, cells }
    };
    Grid {
        scenario,
        row_axes: row_axes.to_vec(),
        headings: column_axes.iter().enumerate().map(heading).collect(),
        rows: keys(row_axes).into_iter().map(row).collect(),
    }
}
