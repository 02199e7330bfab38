//! A history that outgrows its memory, or its limit.

use serde_json::json;

use super::*;

fn filled(folder: &Path, most_bytes: u64) -> History {
    let history = History::create(&folder.join(FILE), Arc::default(), Pace::USUAL, most_bytes).unwrap();
    for number in 0..60 {
        let text = format!("{}\nline {number}", "filler ".repeat(15_000));
        history.record(Record::Lines(Lines::new("a".into(), LogSource::Unit("chatty".into()), text)));
        let object = json!({"kind": "Pod", "metadata": {"name": "a", "uid": "1", "generation": number}});
        history.record(Record::Object { kind: kinds::POD.into(), object: object.into() });
    }
    history
}

#[test]
fn what_is_left_on_the_disk_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let history = filled(folder.path(), u64::MAX);
    assert!(matches!(history.log().entries.last(), Some(Kept::Object(..))));
    let last_line = |state: &State| state.lines_of(0, |_| true).next_back();
    assert_eq!(history.read(last_line).unwrap(), "line 59");

    let replays: [Box<dyn Iterator<Item = Entry>>; 2] =
        [Box::new(history.entries_from(0)), Box::new(stored(&folder.path().join(FILE)).unwrap())];
    for entries in replays {
        let (mut state, mut generations) = (State::default(), Vec::new());
        for entry in entries {
            state.apply(&entry);
            generations.extend(state.object(kinds::POD, "a").and_then(|pod| pod["metadata"]["generation"].as_u64()));
        }
        generations.dedup();
        assert_eq!((generations, last_line(&state).unwrap()), (Vec::from_iter(0..60), "line 59".into()));
    }
    history.confirm_whole().unwrap();

    std::fs::write(folder.path().join(FILE), "").unwrap();
    history.read(last_line);
    assert!(history.confirm_whole().unwrap_err().to_string().starts_with("cannot read"));
}

#[test]
fn a_history_past_its_limit_names_the_loudest_log() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = filled(folder.path(), 2 << 20).confirm_whole().unwrap_err().to_string();
    assert!(refusal.contains("2 MiB of it the log chatty"), "{refusal}");
    assert!(folder.path().join(FILE).metadata().unwrap().len() < 3 << 20);
}
