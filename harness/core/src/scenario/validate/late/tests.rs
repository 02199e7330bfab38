//! References that could never be known, each beside the nearest one that can.

use crate::check::Outcome;
use crate::history::Record;
use crate::scenario::ScenarioFile;
use crate::testing::{Story, cell_with};
use crate::yaml::{Invalid, Source};

const SAVE: &str = "{name: first, exec: {run: a, save: uid}}";

#[track_caller]
fn assert_refused(refused: &str, words: &str, taken: &str) {
    let [of_refused, of_taken] =
        [refused, taken].map(|keys| cell_with(keys).err().map_or(String::new(), |Invalid(told)| told));
    assert!(of_refused.starts_with("x.yaml:1:") && of_refused.contains(words), "{refused}: {of_refused}");
    assert_eq!(of_taken, "", "{taken}");
}

fn after_save(step: &str) -> String {
    format!("steps: [{SAVE}, {step}]")
}

#[test]
fn a_reference_is_spelt_right_and_stands_where_it_can_be_known() {
    for (refused, words, taken) in [
        ("exec: echo $(saved.uids)", "did you mean `uid`", "exec: echo $(saved.uid)"),
        ("exec: echo $(save.uid)", "write `$(saved.uid)`", "exec: echo $(save.sh)"),
        (
            "exec: echo $(node.name)",
            "write `$(node.ip)`",
            "apply: {apiVersion: v1, kind: A, metadata: {name: a}, b: $(node.name)}",
        ),
        ("exec: echo $(nodes.agent-1.address)", "is not a reference", "exec: echo $(nodes.agent-1.ip)"),
        ("exec: echo $(nodes.agent-2.ip)", "unknown node `agent-2`", "join: agent, exec: echo $(nodes.agent-2.ip)"),
        ("exec: echo $(nodes.agents.ip)", "unknown node `agents`", "exec: echo $(nodes.server-1.ip)"),
        ("exec: {pod: a, run: $(node.ip)}", "means no one node", "exec: {nodes: all, run: $(node.ip)}"),
        ("expect: {pods: {name: $(node.ip)}}", "means no one node", "expect: {file: {path: /a, content: $(node.ip)}}"),
        ("expect: {file: /$(saved.uid)}", "says what to observe", "expect: {pods: {name: $(saved.uid)}}"),
        ("expect: {pods: {count: $(saved.uid)}}", "a whole number", "expect: {pods: {count: 1}}"),
        (
            "expect: {object: {kind: Pod, fields: {\"a['$(saved.uid)']\": null}}}",
            "cannot stand in a key",
            "expect: {object: {kind: Pod, fields: {a: $(saved.uid)}}}",
        ),
        ("{exec: a, fails: $(saved.uid)}", "this is read before", "exec: {run: a, output: $(saved.uid)}"),
        ("apply: 'http://$(nodes.server-1.ip)/a'", "this is read before", "upgrade: {config: {a: $(node.ip)}}"),
        ("exec: \"cat <<'E'\\n$(saved.uid)\\nE\"", "quoted here-document", "exec: \"cat <<E\\n$(saved.uid)\\nE\""),
        ("exec: {run: a, save: a.b}", "cannot be saved", "exec: {run: a, save: a-b}"),
    ] {
        assert_refused(&after_save(refused), words, &after_save(taken));
    }
}

#[test]
fn saved_text_is_used_only_where_its_step_is_sure_to_have_passed() {
    let sound = after_save("{name: second, exec: echo $(saved.uid)}");
    for (refused, words) in [
        (format!("steps: [exec: echo $(saved.uid), {SAVE}]"), "is not saved yet"),
        ("steps: [exec: {run: echo $(saved.uid), save: uid}]".to_owned(), "is not saved yet"),
        (after_save("{exec: {run: a, save: uid}, continue: true}, exec: $(saved.uid)"), "a step that may fail"),
        (format!("{sound}, checkpoint: first"), "before the checkpoint"),
        (format!("{sound}, throughout: [pods: {{name: $(saved.uid)}}]"), "is not saved yet"),
        (format!("{sound}, bug: {{at: first, signature: [error: $(saved.uid)]}}"), "is not saved yet"),
    ] {
        assert_refused(&refused, words, &sound);
    }
    let later = "throughout: {since: second, checks: [pods: {name: $(saved.uid)}]}";
    cell_with(&format!("{sound}, {later}, bug: {{at: second, signature: [error: $(saved.uid)]}}")).map(drop).unwrap();
}

#[test]
fn a_cluster_has_addresses_only_in_the_settings_of_its_nodes() {
    let load = |keys: &str| {
        let text = format!("{{hopcheck: 1, name: x, cluster: {{version: 1.33.4, {keys}}}, steps: [{SAVE}]}}");
        ScenarioFile::parse(Source::new("x.yaml", &text))?.cells(&Default::default()).map(drop)
    };
    load("prepare: [echo $(node.ip)], nodes: {servers: {args: {kubelet: --a=$(nodes.server-1.ip)}}}").unwrap();
    assert!(load("prepare: [echo $(saved.uid)]").unwrap_err().0.contains("is not saved yet"));
    assert!(load("nodes: {all: {labels: {a: $(node.ip)}}}").unwrap_err().0.contains("this is read before"));
}

#[test]
fn a_check_is_judged_by_what_its_reference_stands_for_and_never_without() {
    let cell = cell_with(&after_save("expect: {pods: {name: $(saved.uid), count: 0}}")).unwrap();
    let check = cell.checks().next().unwrap();
    let mut story = Story::new();
    story.object(&Story::pod("web", "1"));
    assert_eq!(check.judge(&story.state).outcome, Outcome::Unknown);
    for (text, outcome) in [("web", Outcome::Pending), ("other", Outcome::Met)] {
        story.add(Record::Bound { reference: "saved.uid".into(), text: text.into(), is_secret: false });
        assert_eq!(check.judge(&story.state).outcome, outcome, "{text}");
    }
}

#[test]
fn text_that_is_put_among_secrets_is_one() {
    let is_secret = |kind: &str, key: &str| {
        let object = format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: a}}, {key}: {{a: $(saved.uid)}}}}");
        cell_with(&after_save(&format!("apply: {object}"))).unwrap().uses_as_secret("uid")
    };
    assert!(is_secret("Secret", "stringData") && !is_secret("ConfigMap", "data"));
}
