//! A history that outgrows its memory, or its limit.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::*;

fn filled(folder: &Path, most_bytes: u64) -> Writer {
    let history = Writer::create(&folder.join(FILE), Arc::default(), most_bytes).unwrap();
    for number in 0..60 {
        let text = format!("{}\nline {number}", "filler ".repeat(15_000));
        history.append(Record::Lines(Lines::new("a".into(), LogSource::Unit("chatty".into()), text)));
        let object = json!({"kind": "Pod", "metadata": {"name": "a", "uid": "1", "generation": number}});
        history.append(Record::Object { kind: kinds::POD.into(), object: object.into() });
    }
    history
}

#[test]
fn what_is_left_on_the_disk_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let history = filled(folder.path(), u64::MAX);
    assert!(history.has_left_entries_on_disk());
    let last_line = |state: &State| state.lines_of(0, |_| true).next_back();
    assert_eq!(history.read(last_line).unwrap(), "line 59");

    let replays: [Box<dyn Iterator<Item = Entry>>; 2] =
        [Box::new(history.entries(0..120)), Box::new(Reader::open(&folder.path().join(FILE)).unwrap())];
    for entries in replays {
        let mut state = State::default();
        let mut generations = Vec::new();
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

#[test]
fn a_reader_says_what_it_cannot_read_and_goes_on() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let lines: [&[u8]; 7] = [
        b"{\"at\":0.0,\"warning\":\"first\"}\r\n",
        b"{\"at\":1.0,\"added-later\":{}}\n",
        b"\xff not json\n",
        b"\n",
        b"{\"at\":2.0,\"unit\":{\"node\":7}}\n",
        b"{\"at\":3.0,\"lines\":{\"node\":\"a\",\"source\":{\"unit\":\"b\"},\"text\":\"last\"}}\n",
        b"{\"at\":4.0,\"warn",
    ];
    std::fs::write(&file, lines.concat()).unwrap();
    let mut reader = Reader::open(file.path()).unwrap();
    let entries: Vec<_> = reader.by_ref().collect();
    assert_eq!(entries.iter().map(|entry| entry.at).collect::<Vec<_>>(), [0.0, 3.0]);
    assert!(matches!(&entries[1].record, Record::Lines(lines) if lines.text() == "last"));
    let unreadable: Vec<_> = reader.unreadable.iter().map(|line| (line.number, line.is_damaged)).collect();
    assert_eq!(unreadable, [(2, false), (3, true), (5, true), (7, true)]);
    assert!(reader.warning().unwrap().contains("line 2: this hopcheck knows no record `added-later`"));
}
