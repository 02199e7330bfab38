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
                .filter(|word| word.ends_with(".yaml") && !word.contains("://") && !word.starts_with('/'))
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
