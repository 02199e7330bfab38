//! What is removed and what stays. Every secret here is made up.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD as BASE64, URL_SAFE};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::base::text::{clipped, escaped, last_lines};
use crate::history::{Command, Ending, Entry, FILE, Lines, LogSource, Record, State, Writer, kinds};
use crate::testing::seeded;

const KEY_BODY: [&str; 3] = [
    "MHcCAQEEIBkq8Zx0bWFkZXVwbWFkZXVwbWFkZXVwbWFkZXVwoAoGCCqGSM49AwEH",
    "oUQDQgAEbm90YWtleW5vdGFrZXlub3Rha2V5bm90YWtleW5vdGFrZXlub3Rha2V5",
    "c2hvcnRlbmQ=",
];

fn key() -> String {
    format!("-----BEGIN EC PRIVATE KEY-----\n{}\n-----END EC PRIVATE KEY-----\n", KEY_BODY.join("\n"))
}

fn knowing(secret: &str) -> Redactor {
    let redactor = Redactor::default();
    redactor.learn(secret);
    redactor
}

fn after_command(line: &str, output: &str) -> Redactor {
    let redactor = Redactor::default();
    let ending = Ending::Exited { code: 1, output: output.into() };
    let arguments = vec![line.into()];
    redactor.clean_command(&mut Command { ending, ..Command::new("a".into(), "sh".into(), arguments) });
    redactor
}

fn lines(text: &str) -> Record {
    Record::Lines(Lines::new("a".into(), LogSource::Unit("app".into()), text.into()))
}

#[test]
fn credentials_are_known_by_their_shapes() {
    let digest = "a1".repeat(32);
    let kubeconfig = format!("users: [user: {{key: {}}}]", BASE64.encode(key()));
    let wrapped: Vec<_> =
        BASE64.encode(key()).as_bytes().chunks(76).map(|line| String::from_utf8_lossy(line).into_owned()).collect();
    for (text, clean) in [
        ("Authorization: Bearer abcdefghijklmnop0123", "Authorization: Bearer [removed]"),
        ("t=eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJ4In0.c2lnbmF0dXJl!", "t=[removed]!"),
        ("t=eyJhbGciOiJFUzI1NiJ9.eyJzdWIi...", "t=[removed]..."),
        (&format!("join K10{digest}::server:abc now"), "join [removed] now"),
        ("via http://me:hunter2@proxy.test:3128", "via http://me:[removed]@proxy.test:3128"),
        ("redis://:hunter2@redis:6379/0", "redis://:[removed]@redis:6379/0"),
        ("amqp://me@a.test:hun@ter@queue/ to a@b", "amqp://me@a.test:[removed]@queue/ to a@b"),
        (r#"["https://a:6443","me@a.test"]"#, r#"["https://a:6443","me@a.test"]"#),
        ("HOME=/root\nDB_PASSWORD=pin\nTOKEN_TTL=30", "HOME=/root\nDB_PASSWORD=[removed]\nTOKEN_TTL=30"),
        (r#"{\"name\":\"A_TOKEN\",\"value\":\"pin\"}"#, r#"{\"name\":\"A_TOKEN\",\"value\":\"[removed]\"}"#),
        (r#"[{"name":"DB_PASSWORD","value":"pin"}]"#, r#"[{"name":"DB_PASSWORD","value":"[removed]"}]"#),
        (&key(), "[removed]\n[removed]\n[removed]\n[removed]\n[removed]\n"),
        (&json!({"key": key()}).to_string(), r#"{"key":"[removed]\n"}"#),
        (&last_lines(&key(), 3), "[removed]\n[removed]\n[removed]"),
        (&format!("-----BEGIN PRIVATE KEY-----\n{}\npanic: lost", KEY_BODY[0]), "[removed]\n[removed]\npanic: lost"),
        (&format!("tls.key: {}\nkind: x", BASE64.encode(key())), "tls.key: [removed]\nkind: x"),
        (&format!("{}\nkind: x", wrapped.join("\n")), &format!("{}kind: x", "[removed]\n".repeat(wrapped.len()))),
        (&format!("config: {}", BASE64.encode(kubeconfig)), "config: [removed]"),
    ] {
        assert_eq!(Redactor::default().clean(text), clean);
        assert_eq!(Redactor::default().clean(clean), clean);
    }
}

#[test]
fn names_paths_and_long_words_stay() {
    let redactor = knowing("postgres");
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", KEY_BODY[0]);
    redactor.learn_from(&json!({"kind": "Secret", "data": {"ca.crt": BASE64.encode(&certificate)}}));
    redactor.learn_named_in(&json!({
        "existingSecret": "db-credentials", "topologyKey": "kubernetes.io/hostname", "tokenFile": "tokens.csv",
        "key": "admin-password", "secret": "/etc/app/secret", "target": "v1.33.4+k3s1",
    }));
    redactor.learn("shop-db-01");
    redactor.learn_name("app=shop-db-01");
    for text in [
        "/apis/apps/v1/namespaces/default/deployments/frontend",
        "/var/lib/rancher/rke2/agent/etc/containerd/other",
        "/var/lib/postgres/data of postgres-0, in postgresql",
        "db-credentials kubernetes.io/hostname tokens.csv admin-password /etc/app/secret v1.33.4+k3s1",
        "no pod has app=shop-db-01.",
        r#"{"name":"TOKEN_TTL","value":"30"}"#,
        "{kind: Secret, stringData: {pin: $(env.PIN)}}",
        &"a1".repeat(32),
        &certificate,
        &BASE64.encode(&certificate),
    ] {
        assert_eq!(redactor.clean(text), text);
    }
    assert_eq!(redactor.clean("log in as postgres."), "log in as [removed].");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_known_value_is_removed_however_it_is_spelled(start in "[ -~é🚀]{0,6}", end in "[ -~é🚀]{0,6}", cut in 0..20usize) {
        let secret = format!("X{start}MIDDLE77{end}Z");
        let redactor = knowing(&secret);
        let as_json = json!(secret).to_string();
        let as_ascii: String = secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        for form in [
            json!(as_json).to_string(),
            as_json.replace('<', "\\u003c").replace('&', "\\u0026"),
            format!("{secret:?}"),
            format!("'{}'", secret.replace('\'', r"'\''")),
            format!("'{}'", secret.replace('\'', "''")),
            format!("\"{}\"", secret.replace('\\', r"\\").replace('$', r"\$").replace('"', "\\\"")),
            escaped(&secret),
            escaped(&escaped(&secret)),
            secret.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;"),
            clipped(&secret, 4 + cut),
            clipped(&as_json, 17 + cut),
            as_json,
            as_ascii,
            secret.clone(),
        ] {
            let clean = redactor.clean(&format!("it is {form} now")).into_owned();
            prop_assert!(clean.contains("[removed]") && !clean.contains("MID") && !clean.contains('X'), "{form}: {clean}");
            prop_assert!(clean.starts_with("it is ") && clean.ends_with(" now"), "{form}: {clean}");
        }
        for before in ["", "a", "me", "me:"] {
            let encoded = BASE64.encode(format!("{before}{secret}\n"));
            prop_assert_eq!(redactor.clean(&format!("auth {encoded} now")).into_owned(), "auth [removed] now");
            prop_assert!(marker::is_in(&redactor.clean(&URL_SAFE.encode(format!("{before}{secret}\n")))), "{before}");
        }
    }

    #[test]
    fn any_text_can_be_learnt_and_cleaned(parts in prop::collection::vec(prop_oneof![
        "\\PC{0,4}",
        r#"(kind: Secret|data:|stringData: \{|\}|\n|\n  |\\u|%|"|\.\.\.|token=|-----END PRIVATE KEY-----|--set=)"#,
    ], 0..24)) {
        let text = parts.concat();
        let redactor = after_command("kubectl get secret", &text);
        redactor.learn_named_in(&json!([text]));
        let secret = format!("Planted1{text}");
        redactor.learn(&secret);
        let clean = redactor.clean_strictly(&format!("{text} {secret} {text}"));
        prop_assert!(!clean.contains("Planted1"));
    }
}

#[test]
fn each_line_of_a_value_is_removed_behind_a_prefix() {
    let redactor = knowing("first-LINE-1\nenabled: true\npassword: inner-PASS-2\n");
    let logged = "12:00 first-LINE-1\n12:00 enabled: true\n12:00 password: inner-PASS-2\n12:01 using inner-PASS-2";
    assert_eq!(redactor.clean(logged), "12:00 [removed]\n12:00 enabled: true\n12:00 [removed]\n12:01 using [removed]");
}

#[test]
fn the_password_in_a_secret_url_is_removed_by_itself() {
    assert_eq!(knowing("postgres://bob:Inner-pass-1@db/shop").clean("tried Inner-pass-1"), "tried [removed]");
}

#[test]
fn a_printed_secret_is_removed_from_any_part_of_the_output() {
    for (line, output) in [
        ("kubectl get secret a -o yaml | head -3", "apiVersion: v1\ndata:\n  pin: cGlubmVk"),
        ("helm get manifest a", "kind: Secret\nstringData:\n  pin: \"cGlubmVk\"\n---\nkind: ConfigMap"),
        ("helm get manifest a", "kind: Secret\nstringData:\n  file: |\n    cGlubmVk\ntype: Opaque"),
        ("kubectl get all -o json", "{\n  \"data\": {\n    \"pin\": \"cGlubmVk\"\n  },\n  \"kind\": \"Secret\"\n}"),
        ("apply", r#"error when applying {\"kind\":\"Secret\",\"data\":{\"pin\":\"cGlubmVk\"}}"#),
        ("helm upgrade", "cannot patch map[data:map[pin:cGlubmVk] kind:Secret]"),
    ] {
        assert_eq!(after_command(line, output).clean("it said cGlubmVk"), "it said [removed]", "{output}");
    }
    let map = "kind: Secret\n---\nkind: ConfigMap\ndata:\n  pin: cGlubmVk";
    assert_eq!(after_command("helm get manifest a", map).clean(map), map);
}

#[test]
fn secrets_are_learnt_from_values_arguments_and_patches() {
    let mut scenario = json!({"steps": [
        {"helm": {"values": {
            "auth": {"password": "PLAIN-zzzz"},
            "users": [{"name": "alice", "password": "LIST-zzzz"}],
            "extraEnv": [{"name": "DB_PASSWORD", "value": "ENV-0-zzzz"}],
            "secrets": {"db": "GROUP-zzzz"},
            "pinPassword": 900400040004u64,
        }}},
        {"helm": {"args": [
            "--set=replicas=2,adminPassword=SET one\\,zzzz",
            "--set-string=env[0].name=API_TOKEN,env[0].value=PAIR-zzzz",
            r#"--set-json=users=[{"token": "JSON-zzzz"}]"#,
        ]}},
        {"patch": {"kind": "Secret", "merge": {"stringData": {"k": "MERGE-zzzz"}, "data": {"k": BASE64.encode("DATA-zzzz")}}}},
        {"patch": {"kind": "secrets", "json": [{"op": "add", "path": "/data/k", "value": BASE64.encode("OP-0-zzzz")}]}},
        {"exec": "kubectl create secret generic a --from-literal=k=LITERAL-zzzz"},
        {"exec": r#"kubectl patch secret a -p '{"stringData":{"k":"TYPED-zzzz"}}'"#},
        {"exec": ["login", "--password", "FLAG-zzzz"]},
    ]});
    let redactor = Redactor::default();
    redactor.learn_from_scenario(scenario.clone());
    let starts =
        ["PLAIN", "LIST", "ENV-0", "GROUP", "PAIR", "JSON", "MERGE", "DATA", "OP-0", "LITERAL", "TYPED", "FLAG"];
    for secret in
        starts.map(|start| format!("{start}-zzzz")).into_iter().chain(["900400040004".into(), "SET one,zzzz".into()])
    {
        assert_eq!(redactor.clean(&format!("got {secret}")), "got [removed]", "{secret}");
    }
    redactor.clean_scenario(&mut scenario);
    let stored = scenario.to_string();
    assert!(!stored.contains("zzzz") && !stored.contains("9004"), "{stored}");
    assert!(["alice", "replicas=2", "DB_PASSWORD", "/data/k"].iter().all(|kept| stored.contains(kept)), "{stored}");
}

#[test]
fn a_digest_tells_only_whether_a_value_is_the_same_within_one_run() {
    let stored = |redactor: &Redactor, pin: &str| {
        let secret = json!({"kind": "Secret", "metadata": {"name": "s"}, "data": {"pin": BASE64.encode(pin)}});
        redactor.clean_object(&secret, false).unwrap()["data"]["pin"].as_str().unwrap().to_owned()
    };
    let [run, other_run] = [Redactor::default(), Redactor::default()];
    assert!(marker::is_all_of(&stored(&run, "1")));
    assert_eq!(stored(&run, "1"), stored(&run, "1"));
    assert_ne!(stored(&run, "1"), stored(&run, "2"));
    assert_ne!(stored(&run, "1"), stored(&other_run, "1"));
    assert_eq!(run.clean("data.pin was MQ==, and is Mg=="), "data.pin was [removed], and is [removed]");
}

#[test]
fn a_key_is_removed_from_a_log_that_hands_it_over_line_by_line() {
    let folder = tempfile::tempdir().unwrap();
    let history = Writer::create(&folder.path().join(FILE), Default::default(), u64::MAX).unwrap();
    key().lines().for_each(|line| history.append(lines(&format!("12:00 INFO {line}"))));
    history.append(lines("/apis/apps/v1/namespaces/default/deployments/frontend"));
    let stored = std::fs::read_to_string(folder.path().join(FILE)).unwrap();
    assert!(KEY_BODY.iter().all(|line| !stored.contains(line)) && stored.contains("deployments/frontend"), "{stored}");
    assert_eq!(history.redactor.clean(&format!("the last is {}", KEY_BODY[1])), "the last is [removed]");
}

#[test]
fn what_has_left_memory_is_read_back_true_and_stored_clean() {
    let folder = tempfile::tempdir().unwrap();
    let history = Writer::create(&folder.path().join(FILE), Default::default(), u64::MAX).unwrap();
    history.append(lines(&"a ".repeat(2_200_000)));
    for pin in ["First-pin-1", "Second-pin-2"] {
        let object = json!({"kind": "Secret", "metadata": {"name": "s"}, "data": {"pin": BASE64.encode(pin)}});
        history.append(Record::Object { kind: kinds::SECRET.into(), object: object.into() });
    }
    assert!(history.has_left_entries_on_disk());
    history.append(lines("using First-pin-1"));

    let last_line = |state: &State| state.lines_of(0, |_| true).next_back().unwrap();
    let pin_of = |entry: &Entry| match &entry.record {
        Record::Object { object, .. } => object["data"]["pin"].as_str().map(str::to_owned),
        _ => None,
    };
    assert_eq!(history.read(last_line), "using First-pin-1");
    assert_eq!(history.entries(1..2).find_map(|entry| pin_of(&entry)), Some(BASE64.encode("First-pin-1")));

    let mut pins = Vec::new();
    let stored = history.as_stored(4, |entry| pins.extend(pin_of(entry)));
    assert_eq!(marker::without_digests(&last_line(&stored)), "using [removed]");
    assert!(pins.len() == 2 && pins[0] != pins[1] && pins.iter().all(|pin| marker::is_all_of(pin)), "{pins:?}");
    history.confirm_whole().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert!(!std::fs::read_to_string(folder.path().join(FILE)).unwrap().contains("-pin-"));
}
