//! The direction of imports, and what else keeps the parts of hopcheck apart. Code that only tests use is exempt.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// The top-level modules of a crate. Each line may import only from the lines above it.
type Layers = &'static [&'static [&'static str]];

const CORE: Layers = &[
    &["base"],
    &["yaml", "audit", "bisect"],
    &["values"],
    &["history"],
    &["check"],
    &["diagnosis"],
    &["scenario"],
    &["judge"],
    &["report"],
];

const HARNESS: Layers = &[
    &["live", "pki", "teardowns"],
    &["fetch"],
    &["machine"],
    &["provider", "distro", "api"],
    &["environment"],
    &["observe"],
    &["cluster"],
    &["step"],
    &["run"],
    &["cli"],
];

/// The crates that the core must not depend on, even through others.
const IMPURE_CRATES: [&str; 5] = ["tokio", "kube", "bollard", "hyper", "reqwest"];

/// The enums whose variants only the code of distros and providers may name.
const KINDS: [&str; 2] = ["DistroName", "ProviderName"];

#[test]
fn the_core_imports_only_from_layers_above() {
    assert_none(&wrong_imports(&sources_in("core/src"), CORE));
}

#[test]
fn the_harness_imports_only_from_layers_above() {
    assert_none(&wrong_imports(&sources_in("src"), HARNESS));
}

#[test]
fn only_distros_and_providers_name_a_distro_or_a_provider() {
    let in_core = named_kinds(&sources_in("core/src"), &["base/distro", "base/provider"]);
    let in_harness = named_kinds(&sources_in("src"), &["distro/", "provider/"]);
    assert_none(&[in_core, in_harness].concat());
}

#[test]
fn the_core_depends_on_no_runtime_and_no_client() {
    let lock = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../Cargo.lock")).unwrap();
    assert_none(&impure_dependencies(&lock, "hopcheck-core"));
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

/// A Rust file, with its path from the crate's src folder.
struct Source {
    path: String,
    text: String,
}

fn sources_in(folder: &str) -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut sources = Vec::new();
    let mut folders = vec![root.clone()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display())) {
            let path = entry.unwrap().path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let text = std::fs::read_to_string(&path).unwrap();
                sources.push(Source { path: path.strip_prefix(&root).unwrap().display().to_string(), text });
            }
        }
    }
    assert!(!sources.is_empty(), "{} holds no Rust file", root.display());
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    sources
}

impl Source {
    /// Returns the path of the file's module: `a/b.rs` and `a/b/mod.rs` both give `["a", "b"]`.
    fn module(&self) -> Vec<&str> {
        self.path.trim_end_matches(".rs").split('/').filter(|name| *name != "mod").collect()
    }

    /// Returns the file's tokens, without comments, literals and `#[cfg(test)]` items.
    fn code(&self) -> Vec<&str> {
        let tokens = tokens(&self.text);
        let mut rest = tokens.as_slice();
        let mut code = Vec::new();
        while let Some((first, others)) = rest.split_first() {
            if let Some(item) = rest.strip_prefix(&CFG_TEST) {
                rest = &item[item_length(item)..];
            } else {
                code.push(*first);
                rest = others;
            }
        }
        code
    }

    /// Returns the modules in other files that this one declares with `#[cfg(test)] mod NAME;`.
    fn test_modules(&self) -> Vec<Vec<&str>> {
        let tokens = tokens(&self.text);
        let items = (0..tokens.len()).filter_map(|start| tokens[start..].strip_prefix(&CFG_TEST));
        let names = items.filter_map(|item| match item[..item_length(item)] {
            [.., "mod", name, ";"] => Some(name),
            _ => None,
        });
        let parent = if self.is_root() { Vec::new() } else { self.module() };
        names.map(|name| [parent.as_slice(), &[name]].concat()).collect()
    }

    fn is_root(&self) -> bool {
        self.path == "lib.rs" || self.path == "main.rs"
    }
}

/// Leaves out the files that only tests use.
fn without_tests(sources: &[Source]) -> Vec<&Source> {
    let mut test_modules: Vec<_> = sources.iter().flat_map(Source::test_modules).collect();
    test_modules.push(vec!["testing"]);
    let is_test = |source: &Source| {
        let module = source.module();
        module.contains(&"tests") || test_modules.iter().any(|test_module| module.starts_with(test_module))
    };
    sources.iter().filter(|source| !is_test(source)).collect()
}

const CFG_TEST: [&str; 7] = ["#", "[", "cfg", "(", "test", ")", "]"];

/// Splits Rust source into words and punctuation, and drops comments and the literals that could look like code.
fn tokens(text: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let comment = r"//[^\n]*|/\*.*?\*/";
        let raw_string = r####"[bc]?r(?:"[^"]*"|#".*?"#|##".*?"##|###".*?"###)"####;
        let string = r#""(?:\\.|[^"\\])*""#;
        let character = r"'(?:\\.[^']*|[^'\\])'";
        Regex::new(&format!(r"(?s){comment}|{raw_string}|{string}|{character}|(\w+|::|\S)")).unwrap()
    });
    TOKEN.captures_iter(text).filter_map(|found| found.get(1)).map(|token| token.as_str()).collect()
}

/// Counts the tokens of the item that these start with. It ends with its `;`, its `}` or the block around it.
fn item_length(tokens: &[&str]) -> usize {
    let mut open_brackets = 0;
    for (index, token) in tokens.iter().enumerate() {
        match (*token, open_brackets) {
            (";", 0) | ("}", 1) => return index + 1,
            (")" | "]" | "}", 0) => return index,
            ("(" | "[" | "{", _) => open_brackets += 1,
            (")" | "]" | "}", _) => open_brackets -= 1,
            _ => {}
        }
    }
    tokens.len()
}

/// Returns where each path starts in these tokens: one path, or all those of a group such as `{a::b, c}`.
fn paths<'a, 'text>(tokens: &'a [&'text str]) -> Vec<&'a [&'text str]> {
    if tokens.first() != Some(&"{") {
        return vec![tokens];
    }
    let mut found = Vec::new();
    let mut open_braces = 0;
    for index in 0..item_length(tokens) {
        match tokens[index] {
            "{" => open_braces += 1,
            "}" => open_braces -= 1,
            _ => {}
        }
        if open_braces == 1 && matches!(tokens[index], "{" | ",") && tokens[index + 1] != "}" {
            found.extend(paths(&tokens[index + 1..]));
        }
    }
    found
}

/// Returns the names in the crate's root that a path leads to, from a module that is `depth` below the root.
fn root_names<'text>(tokens: &[&'text str], depth: usize) -> Vec<&'text str> {
    let follow = |path: &[&'text str]| match path {
        ["super", "::", rest @ ..] if depth > 0 => root_names(rest, depth - 1),
        [name, ..] if depth == 0 => vec![*name],
        _ => Vec::new(),
    };
    paths(tokens).into_iter().flat_map(follow).collect()
}

/// Returns the names in the crate's root that a file reaches by `crate::` or by `super::`.
fn imports(source: &Source) -> BTreeSet<&str> {
    let code = source.code();
    let file_depth = source.module().len();
    let mut imports = BTreeSet::new();
    // This holds the index at which each inline module that is open ends.
    let mut inline_ends = Vec::new();
    for index in 0..code.len() {
        inline_ends.retain(|end| *end > index);
        let here = &code[index..];
        match here {
            ["mod", _, "{", ..] => inline_ends.push(index + item_length(here)),
            ["crate", "::", rest @ ..] => imports.extend(root_names(rest, 0)),
            ["super", "::", ..] => imports.extend(root_names(here, file_depth + inline_ends.len())),
            _ => {}
        }
    }
    imports
}

fn wrong_imports(sources: &[Source], layers: Layers) -> Vec<String> {
    let layer_of = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let mut problems = Vec::new();
    for source in without_tests(sources).into_iter().filter(|source| !source.is_root()) {
        let path = &source.path;
        let module = source.module()[0];
        let Some(own_layer) = layer_of(module) else {
            problems.push(format!("{path}: {module} is in no layer"));
            continue;
        };
        for import in imports(source).into_iter().filter(|import| *import != module) {
            match layer_of(import) {
                Some(layer) if layer < own_layer => {}
                Some(_) => problems.push(format!("{path} imports {import}, which is not above {module}")),
                None => problems.push(format!("{path} imports {import}, which is in no layer")),
            }
        }
    }
    problems
}

/// Finds the variants of [`KINDS`] in the files whose paths start with none of `owners`.
fn named_kinds(sources: &[Source], owners: &[&str]) -> Vec<String> {
    // A variant is told from a constant such as `ALL` by a small letter.
    let variant = Regex::new(r"^(\*|[A-Z]\w*[a-z]\w*)$").unwrap();
    let mut problems = Vec::new();
    for source in without_tests(sources) {
        if owners.iter().any(|owner| source.path.starts_with(owner)) {
            continue;
        }
        let code = source.code();
        for index in 0..code.len() {
            if let [kind, "::", rest @ ..] = &code[index..]
                && KINDS.contains(kind)
            {
                let variants = paths(rest).into_iter().map(|path| path[0]).filter(|name| variant.is_match(name));
                problems.extend(variants.map(|name| format!("{} names {kind}::{name}", source.path)));
            }
        }
    }
    problems
}

/// Maps each package of a Cargo.lock to its dependencies. One with several versions is called `NAME VERSION`.
fn dependency_graph(lock: &str) -> BTreeMap<String, Vec<String>> {
    let mut graph = BTreeMap::new();
    for package in lock.split("[[package]]").skip(1) {
        let field = |start: &str| package.lines().find_map(|line| line.strip_prefix(start)).unwrap().trim_matches('"');
        let listed = package.lines().filter_map(|line| line.strip_prefix(" \"")?.strip_suffix("\","));
        let without_source = listed.map(|entry| entry.split(" (").next().unwrap().to_owned());
        let dependencies: Vec<_> = without_source.collect();
        let name = field("name = ");
        graph.insert(format!("{name} {}", field("version = ")), dependencies.clone());
        graph.insert(name.to_owned(), dependencies);
    }
    graph
}

/// Returns the shortest chain from a package to each of the [`IMPURE_CRATES`] that it depends on.
fn impure_dependencies(lock: &str, root: &str) -> Vec<String> {
    let graph = dependency_graph(lock);
    let mut problems = Vec::new();
    let mut seen = BTreeSet::new();
    let mut chains = VecDeque::from([vec![root]]);
    while let Some(chain) = chains.pop_front() {
        let package = chain[chain.len() - 1];
        if IMPURE_CRATES.contains(&package.split(' ').next().unwrap()) {
            problems.push(chain.join(" -> "));
            continue;
        }
        for dependency in graph.get(package).unwrap_or_else(|| panic!("Cargo.lock has no package {package}")) {
            if seen.insert(dependency) {
                chains.push_back([chain.as_slice(), &[dependency]].concat());
            }
        }
    }
    problems
}

/// Each rule is shown to fail, on made-up sources.
mod rules {
    use super::*;

    const LAYERS: Layers = &[&["top"], &["left", "right"], &["bottom"]];

    fn source(path: &str, text: &str) -> Source {
        Source { path: path.to_owned(), text: text.to_owned() }
    }

    fn problems(path: &str, text: &str) -> Vec<String> {
        wrong_imports(&[source(path, text)], LAYERS)
    }

    #[test]
    fn a_module_may_import_itself_and_what_is_above() {
        assert_none(&problems("left/a.rs", "use crate::top::A; use crate::left::B; pub(crate) use super::bottom;"));
    }

    #[test]
    fn an_import_from_below_or_beside_is_refused() {
        assert_eq!(problems("left.rs", "use crate::bottom::A;"), ["left.rs imports bottom, which is not above left"]);
        assert_eq!(problems("left.rs", "use crate::right;"), ["left.rs imports right, which is not above left"]);
    }

    #[test]
    fn every_way_to_write_a_path_is_seen() {
        for (path, text) in [
            ("left.rs", "fn f() { g(crate::bottom::h()) }"),
            ("left.rs", "macro_rules! m { () => { $crate::bottom::f() } }"),
            ("left.rs", "use crate::{top::{A, right}, bottom};"),
            ("left.rs", "use crate::{\n    bottom::{A, B},\n    top,\n};"),
            ("left.rs", "use super::bottom;"),
            ("left/mod.rs", "use super::{top, bottom::A};"),
            ("left/a/b.rs", "use super::super::super::bottom::A;"),
            ("left/a.rs", "use super::{right, super::bottom};"),
            ("left.rs", "mod inner { use super::right; use super::super::bottom; }"),
            ("left.rs", "mod inner {} use super::bottom;"),
            ("left.rs", "#[cfg(test)] mod tests { fn f() { '{'; } } use crate::bottom;"),
            ("left.rs", "#[cfg(test)] mod tests; use crate::bottom;"),
            ("left.rs", "#[cfg(not(test))] use crate::bottom;"),
            ("left.rs", r#"fn f<'a>(_: &'a str) { g('"', "//", r"\", '\'', crate::bottom::A, "") }"#),
        ] {
            assert_eq!(problems(path, text), [format!("{path} imports bottom, which is not above left")], "{text}");
        }
    }

    #[test]
    fn comments_strings_and_tests_are_ignored() {
        let import = "use crate::bottom;";
        assert_none(&wrong_imports(
            &[
                source("left/a.rs", "/// See [`crate::bottom`].\n/* crate::bottom */"),
                source("left/b.rs", r##"const A: [&str; 2] = ["\" crate::bottom", r#"" crate::bottom"#];"##),
                source("left/c.rs", "#[cfg(test)] mod checks { fn f() {} use crate::bottom; }"),
                source("left/mod.rs", "#[cfg(test)] pub mod samples;"),
                source("left/samples.rs", import),
                source("left/tests.rs", import),
                source("testing/mod.rs", import),
                source("lib.rs", import),
                source("main.rs", import),
            ],
            LAYERS,
        ));
    }

    #[test]
    fn what_is_in_no_layer_is_refused() {
        assert_eq!(problems("stray/mod.rs", ""), ["stray/mod.rs: stray is in no layer"]);
        assert_eq!(problems("left.rs", "use crate::*;"), ["left.rs imports *, which is in no layer"]);
        assert_eq!(problems("left.rs", "use crate::testing;"), ["left.rs imports testing, which is in no layer"]);
    }

    #[test]
    fn a_kind_is_refused_outside_its_owners_and_tests() {
        let sources = [
            source("distro/mod.rs", "DistroName::K3s"),
            source("run/tests.rs", "DistroName::K3s"),
            source("run/a.rs", "f(DistroName::ALL, DistroName::parse); #[cfg(test)] mod t { DistroName::K3s }"),
            source("run/b.rs", "if name == DistroName::Rke2 {}"),
            source("run/c.rs", "use ProviderName::{self, Docker}; use DistroName::*;"),
        ];
        assert_eq!(
            named_kinds(&sources, &["distro/"]),
            ["run/b.rs names DistroName::Rke2", "run/c.rs names ProviderName::Docker", "run/c.rs names DistroName::*"]
        );
    }

    #[test]
    fn an_impure_crate_is_found_through_the_version_that_brings_it() {
        let package = |name: &str, version: &str, dependency: &str| {
            let list = format!("dependencies = [\n \"{dependency}\",\n]");
            format!("[[package]]\nname = \"{name}\"\nversion = \"{version}\"\n{list}\n\n")
        };
        let lock = [
            package("impure", "1.0.0", "middle 1.0.0"),
            package("pure", "1.0.0", "middle 2.0.0"),
            package("middle", "1.0.0", "tokio"),
            package("middle", "2.0.0", "pure"),
        ]
        .concat();
        assert_eq!(impure_dependencies(&lock, "impure"), ["impure -> middle 1.0.0 -> tokio"]);
        assert_none(&impure_dependencies(&lock, "pure"));
    }
}
