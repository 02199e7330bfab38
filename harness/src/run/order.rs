//! The order in which cells start when several run at once. A long one that starts last keeps the whole run waiting.

use std::collections::HashMap;

use hopcheck_core::scenario::Cell;

/// Returns the places of the cells, the longest first. `seconds` has what some took in an earlier run, by their ids.
pub fn longest_first(cells: &[Cell], seconds: &HashMap<String, f64>) -> Vec<usize> {
    let timed = || cells.iter().filter_map(|cell| Some((seconds.get(&cell.id)?, work_of(cell))));
    let (all_seconds, all_work) = timed().fold((1.0, 1.0), |sums, (seconds, work)| (sums.0 + seconds, sums.1 + work));
    let guess = |cell: &Cell| work_of(cell) * all_seconds / all_work;
    let lengths: Vec<_> =
        cells.iter().map(|cell| seconds.get(&cell.id).copied().unwrap_or_else(|| guess(cell))).collect();
    let mut places: Vec<_> = (0..cells.len()).collect();
    places.sort_by(|a, b| lengths[*b].total_cmp(&lengths[*a]));
    places
}

/// Most of a cell's time goes into starting nodes, which it does once for the cluster and once for each hop.
fn work_of(cell: &Cell) -> f64 {
    let cluster = &cell.scenario.cluster;
    let starts = 1 + cell.actions().map(|action| action.versions().len()).sum::<usize>();
    let weight = cluster.distro.facts().weight.gibibytes_for_each_node;
    (starts * cluster.node_names().count()) as f64 * weight as f64
}

#[cfg(test)]
mod tests {
    use hopcheck_core::scenario::ScenarioFile;
    use hopcheck_core::yaml::Source;

    use super::*;

    #[test]
    fn known_times_decide_and_the_other_cells_are_guessed_by_their_size() {
        let scenario = "{hopcheck: 1, name: it, matrix: {agents: [0, 4, 1]}, \
                        cluster: {version: 1.32.3, agents: $(matrix.agents)}, steps: [upgrade: 1.33.4]}";
        let cells = ScenarioFile::parse(Source::new("it.yaml", scenario)).unwrap().cells(&Default::default()).unwrap();
        assert_eq!(longest_first(&cells, &HashMap::new()), [1, 2, 0]);
        let times = [(cells[0].id.clone(), 300.0), (cells[1].id.clone(), 100.0)];
        assert_eq!(longest_first(&cells, &times.into()), [0, 2, 1]);
    }
}
