//! Slips of the hand that are valid YAML, and make a check ask for less than it seems to.

use crate::yaml::{Content, Node, Problem, Source};

/// The keys whose values are checks.
const LISTS_OF_CHECKS: [&str; 5] = ["expect", "throughout", "checks", "signature", "once"];

/// The warnings of one file, ready to print.
pub fn in_file(file: &Source) -> Vec<String> {
    let mut finder = Finder { letters: file.text.chars().collect(), problems: Vec::new() };
    file.documents().unwrap_or_default().iter().for_each(|root| finder.visit(root));
    finder.problems.into_iter().map(|problem| file.explain(problem).0).collect()
}

struct Finder {
    /// The file's text, in the unit that spans count in.
    letters: Vec<char>,
    problems: Vec<Problem>,
}

impl Finder {
    fn visit(&mut self, node: &Node) {
        match &node.content {
            Content::Scalar { text, plain: true } => self.visit_unquoted(node, text),
            Content::Scalar { .. } => {}
            Content::List(items) => items.iter().for_each(|item| self.visit(item)),
            Content::Map(entries) => {
                for (key, value) in entries.iter().filter(|(key, _)| key.text() != Some("about")) {
                    if LISTS_OF_CHECKS.contains(&key.text().unwrap_or_default()) {
                        value.items().iter().for_each(|check| self.find_blank_keys(check));
                    }
                    self.visit(value);
                }
            }
        }
    }

    fn visit_unquoted(&mut self, node: &Node, text: &str) {
        if text.starts_with(['“', '‘', '„']) && text.ends_with(['”', '’', '“']) {
            let problem = Problem::at(node.span, "these curly quotes are part of the text");
            self.problems.push(problem.fix("use straight quotes, around the curly ones if those are meant"));
        }
        let typed = String::from_iter(self.letters.get(node.span.start..node.span.end).unwrap_or_default());
        if let Some(item) = typed.lines().skip(1).map(str::trim).find(|line| line.starts_with("- ")) {
            let problem = Problem::at(node.span, format!("this text goes on to a later line, and takes in `{item}`"));
            self.problems.push(problem.fix("indent that line as far as the other items of its list"));
        }
    }

    fn find_blank_keys(&mut self, check: &Node) {
        let keys = check.entries().iter().flat_map(|(_, keys)| keys.entries());
        for (key, _) in keys.filter(|(_, value)| value.is_null() && value.text() == Some("")) {
            let problem = format!("`{}` has no value, so it asks for nothing", key.text().unwrap_or_default());
            self.problems.push(Problem::at(key.span, problem).fix("give it a value, or remove it"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warnings_of(steps: &str) -> Vec<String> {
        in_file(&Source::new("x.yaml", &format!("about: “é”\n  - and more\nsteps:\n{steps}")))
    }

    #[test]
    fn each_slip_is_shown_at_its_place() {
        for (steps, told) in [
            ("- expect: [logs: {absent: “level=error”}]", "x.yaml:4:27: these curly quotes"),
            ("- expect:\n  - logs:\n      absent: panic\n        - healthy", "x.yaml:6:15: this text goes on"),
            ("- expect:\n  - nodes:\n      version:\n      count: 2", "x.yaml:6:7: `version` has no value"),
            ("- expect: {pods: {state: }}", "x.yaml:4:19: `state` has no value"),
        ] {
            let warnings = warnings_of(steps);
            assert!(matches!(&warnings[..], [only] if only.starts_with(told)), "{warnings:?}");
        }
    }

    #[test]
    fn what_is_plainly_meant_gets_no_warning() {
        for steps in [
            "- expect: [logs: {absent: '“level=error”'}]",
            "- exec: cat a\n    b - c",
            "- exec: |\n    cat <<END\n    - a\n    END",
            "- expect:\n  - healthy:\n  - nodes: {version: null}\n  - object: {fields: {spec.paused: }}",
        ] {
            assert_eq!(warnings_of(steps), Vec::<String>::new());
        }
    }
}
