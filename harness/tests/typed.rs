//! Files as people type and save them, and the examples in the manual.

mod common;

use common::{START, hopcheck, on, repository};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const CLEAN: &str = "\
hopcheck: 1
name: demo
matrix:
  version: [v1.28.8+rke2r1]
cluster:
  distro: rke2
  version: $(matrix.version)
  provider: vagrant
  selinux: enforcing
  cis: true
steps:
  - {upgrade: '1.30', within: 90s}
  - {exec: a, within: 90s}
";

#[test]
fn other_spellings_and_editors_give_the_same_cells() {
    let list = |text: &[u8]| on(text, &["list", "--only", "version=v1.28.8+rke2r1"]);
    let clean = list(CLEAN.as_bytes());
    assert_eq!(clean, (0, "demo/version=v1.28.8+rke2r1\n".into()));
    for (written, otherwise) in [
        ("distro: rke2", "distro: RKE2"),
        ("enforcing", "Enforcing"),
        ("cis: true", "cis: yes"),
        ("cis: true", "cis:\tTrue\t# hardened"),
        ("'1.30'", "1.30"),
        ("90s", "1m30s"),
        ("hopcheck: 1", "---\n# nothing\n---\nhopcheck: 1"),
        (
            "{upgrade: '1.30', within: 90s}\n  - {exec: a, within: 90s}",
            "{<<: &quick {within: 90s}, upgrade: '1.30'}\n  - {<<: *quick, exec: a}\n---",
        ),
        ("\n", "\r\n"),
        ("\n", "\r"),
    ] {
        assert_eq!(list(CLEAN.replace(written, otherwise).as_bytes()), clean, "{otherwise}");
    }
    assert_eq!(list(CLEAN.replace("+rke2r1", "-rke2r1").as_bytes()), (0, "demo/version=v1.28.8-rke2r1\n".into()));
    let marked = format!("\u{feff}{CLEAN}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for saved in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), marked.clone().into_bytes()] {
        assert_eq!(list(&saved), clean);
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let laughs: String = (1..9).map(|n| format!("  l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9))).collect();
    let references: String =
        (1..8).map(|n| format!("  l{n}: [{}]\n", format!("$(vars.l{}),", n - 1).repeat(30))).collect();
    let axes: String = (0..6).map(|n| format!("  a{n}: [0,1,2,3,4,5,6,7,8,9]\n")).collect();
    for (text, cause) in [
        (CLEAN.replace("\n  distro", "\n\tdistro").into_bytes(), "indented with a tab"),
        (CLEAN.replace("distro: ", "distro:\u{a0}").into_bytes(), "demo.yaml:6:10: this line has a no-break space"),
        (CLEAN.replace("\n  ", "\n\u{a0}\u{a0}").into_bytes(), "no-break space"),
        (format!("{CLEAN}---\n{CLEAN}").into_bytes(), "demo.yaml:15:1: a scenario file holds one document"),
        ([CLEAN.as_bytes(), b"about: caf\xe9\n"].concat(), "save it as UTF-8"),
        (format!("{CLEAN}# {}", "x".repeat(17 << 20)).into_bytes(), "larger than 16 MiB"),
        (format!("{START}steps: {}", "[".repeat(200)).into_bytes(), "nested more than 100 levels"),
        (format!("{START}vars:\n  l0: &l0 a\n{laughs}").into_bytes(), "aliases expand to over"),
        (
            format!("{START}steps: [exec: $(vars.l7)]\nvars:\n  l0: a\n{references}").into_bytes(),
            "references expand to over",
        ),
        (format!("{START}steps: [exec: a]\nmatrix:\n{axes}").into_bytes(), "over 100000 cells"),
    ] {
        let (code, printed) = on(text, &["check"]);
        assert!(code == 2 && printed.contains(cause) && printed.contains("demo.yaml"), "{cause}: {printed:.400}");
    }
}

#[test]
fn paths_may_hold_spaces_and_accents_and_a_broken_manifest_is_refused_at_its_line() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("mes scénarios");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("à jour.yaml"), format!("{START}steps: [apply: plan été.yaml]")).unwrap();
    let check = |version: &str| {
        let plan = format!(
            "apiVersion: upgrade.cattle.io/v1\nkind: Plan\nmetadata: {{name: a}}\nspec:\n  cordon: true\n{version}\n"
        );
        std::fs::write(folder.join("plan été.yaml"), plan).unwrap();
        hopcheck(root.path(), &["check", "."])
    };
    assert_eq!(check("  version: v1.29.2+k3s1"), (0, "1 cell valid\n".into()));
    let (code, printed) = check("   version: v1.29.2+k3s1");
    assert!(code == 2 && printed.contains("mes scénarios/plan été.yaml:6:"), "{printed}");
}

#[test]
fn a_folder_yields_every_scenario_and_no_fixture_stops_it() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("all");
    let write = |name: &str, content: &[u8]| {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), content).unwrap()
    };
    let link = |name: &str, target: &str| std::os::unix::fs::symlink(target, folder.join(name)).unwrap();
    let scenario = |name: &str| format!("{START}steps: [exec: a]\n").replace("demo", name);
    let indented = |text: String| format!("  {}", text.replace('\n', "\n  "));
    write("A.YAML", scenario("capitals").as_bytes());
    write("b.yml", indented(scenario("indented")).as_bytes());
    write("c.yaml", b"--- {name: one-line, cluster: {version: 1.33.4}, hopcheck: 1, steps: [exec: a]}");
    write("d.json", br#"{"name": "json", "hopcheck": 1, "cluster": {"version": "1.33.4"}, "steps": [{"exec": "a"}]}"#);
    let wide = format!("\u{feff}{}", scenario("utf-16"));
    write("e.yaml", &wide.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    write("../elsewhere/f.yaml", scenario("linked").as_bytes());
    link("f", "../elsewhere");
    link("f/circle", "../all");
    link("gone.yaml", "absent.yaml");
    write("label.yaml", b"apiVersion: v1\nmetadata:\n  labels:\n    hopcheck: '1'\n");
    write("latin-1.yaml", b"about: caf\xe9\n");
    write("large.yaml", &vec![b'#'; 17 << 20]);
    write("run.json", br#"{"format": 1, "hopcheck": "0.1.0", "steps": []}"#);
    let listed = "capitals\nindented\none-line\njson\nutf-16\nlinked\n";
    let warning = "warning: all/gone.yaml is a link that leads nowhere, and is passed over\n";
    assert_eq!(hopcheck(root.path(), &["list", "all"]), (0, format!("{listed}{warning}")));

    for unreadable in [indented(scenario("[")).into_bytes(), [scenario("a").as_bytes(), b"about: caf\xe9"].concat()] {
        write("z.yaml", &unreadable);
        let (code, printed) = hopcheck(root.path(), &["list", "all"]);
        assert!(code == 2 && printed.contains("all/z.yaml"), "{printed}");
    }
}

const OBJECT: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n";

/// Checks a scenario of this one step, beside a folder `m` that holds `a.yaml`.
fn check_with_file(step: &str, content: impl AsRef<[u8]>) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("m/folder.yaml")).unwrap();
    std::fs::write(folder.path().join("m/._a.yaml"), b"\0\x05\x16\x07").unwrap();
    std::fs::write(folder.path().join("m/a.yaml"), content).unwrap();
    std::fs::write(folder.path().join("demo.yaml"), format!("{START}steps: [{step}]")).unwrap();
    hopcheck(folder.path(), &["check", "demo.yaml"])
}

#[test]
fn what_kubectl_or_helm_would_drop_from_a_file_is_warned_of() {
    assert_eq!(check_with_file("apply: m", OBJECT), (0, "1 cell valid\n".into()));
    let twice = &b"data:\n  k: first\n  k: second\n"[..];
    for (step, rest, warning) in [
        ("apply: m", twice, "m/a.yaml:7:3: `k` is given twice, and the last value counts"),
        ("helm: {release: a, chart: ., values: m/a.yaml}", twice, "m/a.yaml:7:3: `k` is given twice"),
        ("apply: m", b"# caf\xe9\n", "m/a.yaml:5:6: this is not UTF-8"),
        ("apply: m", b"...\ndata: {}\n", "m/a.yaml:6:1: the document has ended here"),
        ("apply: m", b"items: [{metadata: {name: b}}]\n", "m/a.yaml:5:8: an object with `items` is only a list"),
    ] {
        let (code, printed) = check_with_file(step, [OBJECT.as_bytes(), rest].concat());
        assert!(code == 0 && printed.contains(&format!("warning: {warning}")), "{printed}");
        assert_eq!(printed.lines().count(), 2, "a warning shows none of the file: {printed}");
    }
    let (code, printed) = check_with_file("exec: a, {exec: a, exec: b}", "");
    assert!(code == 2 && printed.contains("`exec` is given twice"), "{printed}");
}

#[test]
fn a_document_that_is_no_object_is_refused_with_its_cause() {
    let list = "{apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}]}";
    assert_eq!(check_with_file(&format!("apply: {list}, delete: [{list}]"), "").0, 0);
    for (content, cause) in [
        (OBJECT.replace("\n  ", "\n\u{a0}\u{a0}"), "a.yaml:4:1: this line has a no-break space"),
        (OBJECT.replace(": a", ": y"), "the `metadata.name` of this object is read as true"),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization".into(), "name its folder"),
        (format!("kind: List\nitems:\n- {list}\n"), "a.yaml:3:3: this object has no `metadata.name`"),
    ] {
        let (code, printed) = check_with_file("apply: m/a.yaml", content);
        assert!(code == 2 && printed.contains(cause), "{printed}");
    }
}

#[test]
fn a_number_out_of_range_is_refused_in_plain_words() {
    for (cluster, step, cause) in [
        ("servers: 1000", "exec: a", "`1000` is too large"),
        ("servers: 1", "exec: {run: a, exit: 300}", "write at most 255"),
        ("nodes: {server-1: {cpus: 5000}}", "exec: a", "`5000` is too large"),
        ("nodes: {server-1: {cpus: 0}}", "exec: a", "write 1 or more"),
        ("servers: 1", "expect: {pods: {count: 99999999999999999999}}", "is too large"),
    ] {
        let start = START.replace("1.33.4", &format!("1.33.4, {cluster}"));
        let (code, printed) = on(format!("{start}steps: [{step}]"), &["check"]);
        assert!(code == 2 && printed.contains(cause) && printed.contains("demo.yaml:"), "{printed}");
    }
}

#[test]
fn nothing_after_a_checkpoint_may_look_back_past_it() {
    let check =
        |rest: &str| on(format!("{START}checkpoint: ready\nsteps:\n- {{name: ready, exec: a}}\n{rest}"), &["check"]);
    let logs = |since: &str| {
        format!("- {{name: hop, upgrade: 1.34.3}}\n- expect: [logs: {{unit: kubelet, absent: panic{since}}}]")
    };
    assert_eq!(check(&logs(", since: hop")).0, 0);
    for rest in [
        logs(""),
        logs(", since: ready"),
        "- exec: b\nthroughout: [healthy]".into(),
        "- exec: b\nbug: {at: ready, signature: [error: x]}".into(),
    ] {
        assert!(check(&rest).1.contains("looks back past the checkpoint"), "{rest}");
    }
    let (code, printed) =
        on(format!("{START}checkpoint: hop\nsteps: [{{name: hop, upgrade: 1.34.3}}, exec: a]"), &["check"]);
    assert!(code == 2 && printed.contains("a checkpoint cannot hold"), "{printed}");
}

/// An example that is part of a scenario is given the rest, and the files that it names.
#[test]
fn every_example_in_the_manual_passes_check() {
    let pages = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut checked = 0;
    for page in pages.filter(|page| page.extension().unwrap() == "md").chain([repository().join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let events: Vec<_> = Parser::new(&text).collect();
        for pair in events.windows(2) {
            let [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(example)] = pair else {
                continue;
            };
            let folder = tempfile::tempdir().unwrap();
            let write = |name: &str, text: &str| {
                std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
                std::fs::write(folder.path().join(name), text).unwrap()
            };
            let scenario = match (&**language, example.split([':', ' ']).next().unwrap()) {
                ("yaml", "hopcheck") => example.to_string(),
                ("yaml", "steps") => format!("{START}{example}"),
                ("yaml", "-") => format!("{START}steps:\n{example}"),
                ("yaml", "cluster") => format!("hopcheck: 1\nname: demo\nsteps: [exec: a]\n{example}"),
                ("yaml", _) => format!("{START}steps: [exec: a]\n{example}"),
                ("yaml signatures", _) => format!("{START}steps: [exec: a]\nsignatures: own.yaml"),
                _ => continue,
            };
            for name in scenario
                .split([' ', '\n', ',', '[', ']', '}'])
                .filter(|word| word.ends_with(".yaml") && !word.contains("://"))
            {
                let is_used = scenario.contains(&format!("use: {name}"));
                write(
                    name,
                    if is_used { "- exec: a" } else { "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}" },
                );
            }
            scenario
                .split([' ', '\n', ',', '}'])
                .filter(|word| word.starts_with("charts/"))
                .for_each(|chart| write(&format!("{chart}/Chart.yaml"), ""));
            write("own.yaml", example);
            write("example.yaml", &scenario.replace("$(env.", "(env."));
            let (code, printed) = hopcheck(folder.path(), &["check", "example.yaml"]);
            assert_eq!(code, 0, "{}: {printed}", page.display());
            checked += 1;
        }
    }
    assert!(checked >= 10, "{checked}");
}
