//! What is a failure and what is an error, hops that run again, and what falls between two samples.

use crate::support::run;

crate::tests!(a_failure_keeps_its_cause_and_outweighs_a_later_error);

/// Every step but the last three ends as it says, or else there would be more failures than the one.
fn a_failure_keeps_its_cause_and_outweighs_a_later_error() {
    let run = run("harness/tests/scenarios/causes.yaml");
    let cell = run.cell(0);
    assert_eq!((run.code, run.verdicts()), (Some(1), vec!["failed"]));
    let failed: Vec<_> = cell["failures"].as_array().unwrap().iter().map(|failure| &failure["name"]).collect();
    assert_eq!(failed, ["finding"]);
    assert_eq!(cell["cause"], "Log of default/db/main: no licence");

    let message = cell["message"].as_str().unwrap();
    assert!(message.contains("an error ended the cell") && message.contains("broken: exec"), "{message}");
    let junit = std::fs::read_to_string(run.folder.join("junit.xml")).unwrap();
    assert!(junit.contains(r#"failures="1" errors="0""#), "{junit}");
    // Both pods of the name have their lines in one file.
    let log = run.folder.join("cells/causes/logs/agent-1").read_dir().unwrap().map(|file| file.unwrap().path());
    let texts: Vec<_> = log.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert!(texts.contains(&"accepting connections\nno licence\n".to_owned()));
}
