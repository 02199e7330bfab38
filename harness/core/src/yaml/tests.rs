//! What text means in a scenario, and what is said of a manifest. The harness compares manifests with kubectl.

use super::*;
use serde_json::json;

fn node(text: &str) -> Node {
    Source::new("test.yaml", text).documents().unwrap().remove(0)
}

#[test]
fn scenario_values_stay_as_typed() {
    assert_eq!(
        node("[1.30, 0644, 1.5, 7, '7', no, True, ~]").as_typed(),
        json!(["1.30", "0644", 1.5, 7, "7", "no", true, null])
    );
}

#[test]
fn an_object_in_a_scenario_has_the_usual_numbers_and_booleans_of_kubectl() {
    assert_eq!(
        node("[0644, 0, 0.5, yes, 'yes', 1.2.3, nan, 100m]").as_manifest(),
        json!([420, 0, 0.5, true, "yes", "1.2.3", "nan", "100m"])
    );
}

#[test]
fn merge_keys_yield_to_written_keys() {
    assert_eq!(node("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}").as_typed()["b"], json!({"x": 1, "y": 3}));
}

#[test]
fn an_object_in_a_scenario_keeps_its_keys_and_its_single_letters() {
    // The second text is one that only libyaml reads.
    for text in ["{on: y, n: [n, 1_000], 1.30: on}", "{on: y, n: [n,\n1_000], 1.30: on}# why"] {
        assert_eq!(node(text).as_manifest(), json!({"on": "y", "n": ["n", "1_000"], "1.30": true}));
    }
}

#[test]
fn a_scenario_may_use_what_only_yaml_1_2_has() {
    let read = node("a: &my.list [::1, {b:, c: [d?]}]\ne:\n-\t*my.list").as_typed();
    assert_eq!(read["e"], json!([["::1", {"b": null, "c": ["d?"]}]]));
    assert_eq!(values("a: [::1]").unwrap(), [json!({"a": ["::1"]})]);
}

#[test]
fn a_scenario_may_use_what_only_libyaml_has() {
    for (text, value) in [
        ("a: [kubectl, apply, -f, -]", json!(["kubectl", "apply", "-f", "-"])),
        ("a: [\n  1.30,\ny\n]", json!(["1.30", "y"])),
        ("a: '{\n  \"b\": 1\n}'", json!("{ \"b\": 1 }")),
        ("a: \"it\\'s é!, ok\"# why", json!("it's é!, ok")),
        (r#"{"a": "\ud83d\ude80"}"#, json!("🚀")),
    ] {
        assert_eq!(node(text).as_typed()["a"], value, "{text}");
    }
}

fn refusal(text: &str) -> String {
    Source::new("test.yaml", text).documents().unwrap_err().0
}

#[test]
fn a_leading_exclamation_mark_is_not_dropped() {
    for text in ["exec: ! grep x file", "exec: !grep x file", "selector: !app", "a: [-]\nexec: ! false"] {
        assert!(refusal(text).contains("for a tag, and drops it"), "{text}: {}", refusal(text));
    }
    assert_eq!(node("['! false', !!str 1, a != b]").as_typed(), json!(["! false", "1", "a != b"]));
}

#[test]
fn a_missing_quote_swallows_no_step() {
    let told = refusal("steps:\n- exec: 'echo a\n- expect: healthy\n# of the nodes'\n");
    assert!(told.starts_with("test.yaml:2:9: not valid YAML"), "{told}");
}

#[test]
fn an_error_is_at_the_mistake_and_not_at_what_only_one_parser_refuses() {
    for (text, start) in [
        ("é: [\n]\nb: c\nd: e: f\n", "test.yaml:4:5: not valid YAML"),
        ("a: [::1]\nb: c\nd: e: f\n", "test.yaml:3:5: not valid YAML"),
        ("é: [-]\nb: c\nd: 'open\ne: f\n", "test.yaml:3:4: not valid YAML"),
        ("a: 'open\nb: c\nd: 'e'\n", "test.yaml:1:4: not valid YAML"),
    ] {
        assert!(refusal(text).starts_with(start), "{}", refusal(text));
        assert!(values(text).unwrap_err().0.starts_with(start), "{:?}", values(text));
    }
    assert!(refusal("é: [-]\nb: c\nb: d").starts_with("test.yaml:3:1: `b` is given twice"));
}

#[test]
fn a_long_line_is_not_shown() {
    let told = refusal(&format!("{{a: [{}], a: 1}}", "1,".repeat(50_000)));
    assert_eq!(told, "test.yaml:1:100009: `a` is given twice\n  help: remove one, or start a new list item with `-`");
}

fn values(text: &str) -> Result<Vec<Value>, Invalid> {
    manifest::documents(&Source::new("test.yaml", text), &mut Vec::new())
}

#[test]
fn json_for_a_yaml_parser_keeps_every_character() {
    let value = json!({"a": "\u{7f}\u{85}\u{9f} \u{2028} \u{feff}\u{ffff}é🚀"});
    // The comment keeps it from being read as JSON.
    assert_eq!(values(&format!("# why\n{}", to_json(&value))).unwrap(), std::slice::from_ref(&value));
    assert_eq!(to_json(&value), r#"{"a":"\u007f\u0085\u009f \u2028 \ufeff\uffffé🚀"}"#);
}
