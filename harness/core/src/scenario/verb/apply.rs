//! `apply`: applies manifests.

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{Document, Documents};
use crate::yaml::{Span, Validation, plain, require};

pub fn facets(documents: &Documents) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
        reach: Reach::Api,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: documents,
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(documents: &Documents) -> String {
    let names = documents.iter().map(|document| match &document.value {
        Document::Path(text) | Document::Url(text) => text.rsplit('/').next().unwrap_or_default().to_owned(),
        Document::Inline(object) => plain(&object["kind"]),
    });
    names.collect::<Vec<_>>().join(", ")
}

pub fn validate(documents: &Documents, _: &mut Known<'_>, span: Span) -> Validation {
    require(!documents.is_empty(), span, "there is nothing to apply", "give a path, a URL or an object")
}
