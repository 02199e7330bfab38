//! What a cell was given in one run and not in another: its versions and its scenario.

use crate::report::CellResult;

/// How much of a build's SHA-256 is shown.
const DIGEST_LENGTH: usize = 12;

fn shortened(version: &str) -> String {
    match version.split_once(" sha256:") {
        Some((name, digest)) => format!("{name} sha256:{}", &digest[..digest.floor_char_boundary(DIGEST_LENGTH)]),
        None => version.to_owned(),
    }
}

/// Each version that differs, such as `v1.33.4 → v1.33.5`.
pub fn changed_versions(then: &CellResult, now: &CellResult) -> Vec<String> {
    let (then, now) = (&then.versions, &now.versions);
    let change = |(old, new): (&String, &String)| {
        (old != new).then(|| format!("{} \u{2192} {}", shortened(old), shortened(new)))
    };
    // A cell that ended early has resolved only some of its versions, and the lack of the others is no change.
    if then.keys().all(|wanted| now.contains_key(wanted)) || now.keys().all(|wanted| then.contains_key(wanted)) {
        then.iter().filter_map(|(wanted, old)| change((old, now.get(wanted)?))).collect()
    } else if then.len() == now.len() {
        then.values().zip(now.values()).filter_map(change).collect()
    } else {
        let lists = [then, now].map(|all| all.values().map(|one| shortened(one)).collect::<Vec<_>>().join(" and "));
        vec![lists.join(" \u{2192} ")]
    }
}

/// Whether the scenario differs. That is not known if either run is too old to have its digest.
pub fn has_scenario_changed(then: &CellResult, now: &CellResult) -> Option<bool> {
    Some(then.scenario_digest.as_ref()? != now.scenario_digest.as_ref()?)
}

/// The changed versions, and `the scenario` if that changed.
pub fn changed_inputs(then: &CellResult, now: &CellResult) -> Vec<String> {
    let mut changes = changed_versions(then, now);
    changes.extend((has_scenario_changed(then, now) == Some(true)).then(|| "the scenario".to_owned()));
    changes
}
