//! What the tests of several modules share.

mod story;

pub use story::Story;

use crate::history::{Entry, State};
use crate::scenario::{Cell, ScenarioFile};
use crate::yaml::{Invalid, Source};

/// Property tests try the same cases every time.
pub fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, cases: 400, ..Default::default() }
}

/// A history in tests/histories, which a real cluster left.
pub fn recorded_text(name: &str) -> String {
    let path = format!("{}/tests/histories/{name}.jsonl.zst", env!("CARGO_MANIFEST_DIR"));
    String::from_utf8(zstd::decode_all(std::fs::File::open(path).unwrap()).unwrap()).unwrap()
}

pub fn recorded(name: &str) -> Vec<Entry> {
    recorded_text(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn state_of(entries: &[Entry]) -> State {
    let mut state = State::default();
    entries.iter().for_each(|entry| state.apply(entry));
    state
}

/// The first cell of a scenario with these keys, whose cluster has the nodes of a [`Story`].
pub fn cell_with(keys: &str) -> Result<Cell, Invalid> {
    let text = format!("{{hopcheck: 1, name: x, cluster: {{version: 1.33.4, agents: 1}}, {keys}}}");
    Ok(ScenarioFile::parse(Source::new("x.yaml", &text))?.cells(&Default::default())?.remove(0))
}
