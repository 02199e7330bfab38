//! `file`: what nodes have on their disks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::examined::{examined, fact, has_label};
use super::common::select::{Inspection, Match, conclude};
use super::common::since::Baseline;
use super::common::text::Described;
use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge, Since};
use crate::base::Reach;
use crate::history::{Facts, Source, State, Subject};
use crate::values::{NodeNames, Pattern, Unwanted, yes};
use crate::yaml::{OneOrMany, Spanned, Validation, require};

/// A file or a folder, on each of the nodes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "File|path", deny_unknown_fields)]
pub struct File {
    /// The absolute path of a file or a folder. Links are followed.
    pub path: Spanned<String>,
    /// The nodes on each of which it is judged. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// Whether it must exist, or must not.
    #[serde(default = "yes")]
    pub exists: bool,
    /// Patterns that its text must each match.
    #[serde(default)]
    pub content: OneOrMany<Pattern>,
    /// Patterns that its text must not match.
    #[serde(default)]
    pub absent: OneOrMany<Unwanted>,
    /// Its SELinux type, or its whole context.
    pub label: Option<String>,
    /// What must be the same as at an earlier step. A folder's `content` is all that it holds, and `label` needs
    /// SELinux.
    #[serde(default)]
    pub unchanged: OneOrMany<FileTrait>,
    /// The step with whose end `unchanged` compares. Default: the first step.
    pub since: Since,
    /// The step with whose start `unchanged` compares, in place of `since`.
    pub before: Since,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileTrait {
    Content,
    Mode,
    Owner,
    Label,
}

impl Checker for File {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.earlier().step(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: !self.unchanged.is_empty(),
            is_cumulative: false,
            looks_back: !self.unchanged.is_empty(),
            is_positive: self.exists
                && self.unchanged.is_empty()
                && (self.absent.is_empty() || !self.content.is_empty()),
            reach: Reach::Hosts,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        self.earlier().validate(!self.unchanged.is_empty(), context.span)?;
        require(self.path.starts_with('/'), self.path.span, "this is not a whole path", "start it with `/`")?;
        let is_pattern = !self.exists && self.path.contains('*');
        require(!is_pattern, self.path.span, "a path is no pattern", "name one file, or use `exec`")?;
        let asks_more = self.label.is_some() || !self.unchanged.is_empty() || self.text().is_given();
        context.require(
            self.exists || !asks_more,
            "a file that does not exist has nothing to check",
            "remove `exists`",
        )?;
        if self.label.is_some() {
            context.require_selinux()?;
        }
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Examine(self.subject())]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let path = &self.path.value;
        let mut inspections = Vec::new();
        let subject = self.subject();
        for node in state.present_nodes(&self.nodes) {
            let (holds, seen) = match examined(node, &subject)?.first() {
                None => (!self.exists, "does not exist".to_owned()),
                Some(now) if !has_label(now, self.label.as_deref()) => {
                    (false, format!("has the label {}", fact(now, "label")))
                }
                Some(now) if let Some(flaw) = self.flaw_in_text(now, &node.name)? => (false, flaw),
                Some(now) if !self.unchanged.is_empty() => {
                    let unseen = || {
                        Answer::new(Outcome::Void, format!("{path} on {} was not seen at the earlier step", node.name))
                    };
                    let then = self.earlier().state(state)?.nodes.get(&node.name).ok_or_else(unseen)?;
                    compare(self, examined(then, &subject).map_err(|_| unseen())?.first(), now)
                }
                Some(now) if self.text().is_given() => {
                    let proof = self.text().proof_in(now.get(Subject::TEXT).map_or("", String::as_str), path);
                    (true, format!("has the content that it must: {proof}"))
                }
                Some(now) if self.label.is_some() => (self.exists, format!("has the label {}", fact(now, "label"))),
                Some(_) => (self.exists, "exists".to_owned()),
            };
            inspections.push(Inspection { holds, seen: format!("{path} on {} {seen}", node.name), suspect: None });
        }
        Ok(conclude("node", None, Match::All, inspections))
    }
}

impl File {
    fn earlier(&self) -> Baseline<'_> {
        Baseline { since: &self.since, before: &self.before }
    }

    fn text(&self) -> Described<'_> {
        Described { key: "content", wanted: &self.content, absent: &self.absent }
    }

    /// A file's text leaves its node only if the check is about that.
    fn subject(&self) -> Subject {
        let path = self.path.value.clone();
        if self.text().is_given() { Subject::Text(path) } else { Subject::File(path) }
    }

    /// It answers early if the text was not read, since any pattern is absent from no text.
    fn flaw_in_text(&self, file: &Facts, node: &str) -> Early<Option<String>> {
        if !self.text().is_given() {
            return Ok(None);
        }
        let path = &self.path.value;
        let unread = || Answer::unknown(format!("{path} on {node} was not read: {}", fact(file, Subject::UNREAD)));
        Ok(self.text().flaw_in(file.get(Subject::TEXT).ok_or_else(unread)?, path))
    }
}

/// Whether the file is unchanged, and what shows that.
fn compare(check: &File, then: Option<&Facts>, now: &Facts) -> (bool, String) {
    let Some(then) = then else { return (false, "did not exist before".into()) };
    if check.unchanged.contains(&FileTrait::Label) && fact(then, "label") == "none" {
        return (false, "had no SELinux label to compare with".into());
    }
    let mut names = check.unchanged.iter().map(|name| format!("{name:?}").to_lowercase());
    match names.find(|name| fact(then, name) != fact(now, name)) {
        Some(name) => (false, format!("has another {name}: it was {}, and is {}", fact(then, &name), fact(now, &name))),
        None => (true, "is unchanged".into()),
    }
}
