//! What nodes said when they were asked about a file or a process.

use crate::audit::Context;
use crate::check::{Answer, Early};
use crate::history::{Facts, NodeState, Subject};

/// The facts of each file or process that the node found.
pub fn examined<'a>(node: &'a NodeState, subject: &Subject) -> Early<&'a [Facts]> {
    let found = node.examined.get(subject).and_then(Option::as_deref);
    found.ok_or_else(|| Answer::unknown(format!("{} could not be asked", node.name)))
}

/// One fact by its name, or `none`.
pub fn fact<'a>(facts: &'a Facts, name: &str) -> &'a str {
    facts.get(name).map(String::as_str).filter(|value| !value.is_empty()).unwrap_or("none")
}

/// Whether the SELinux label is as wanted. `wanted` is a type, or a whole context.
pub fn has_label(facts: &Facts, wanted: Option<&str>) -> bool {
    let label = fact(facts, "label");
    wanted.is_none_or(|wanted| label == wanted || Context::parse(label).is_some_and(|context| context.kind == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_matched_by_its_type_or_as_a_whole() {
        let context = "system_u:object_r:container_file_t:s0";
        let facts = Facts::from([("label".to_owned(), context.to_owned())]);
        for wanted in ["container_file_t", context] {
            assert!(has_label(&facts, Some(wanted)), "{wanted}");
        }
        for wanted in ["var_lib_t", "container_file", "object_r", "system_u:object_r:container_file_t:s0:c1"] {
            assert!(!has_label(&facts, Some(wanted)), "{wanted}");
        }
        assert!(!has_label(&Facts::new(), Some("container_file_t")));
    }
}
