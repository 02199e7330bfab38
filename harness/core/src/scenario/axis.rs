//! The values of one axis, with its ranges and its hops written out.

use crate::base::version::Wanted;
use crate::yaml::{Content, Node, Problem};

const LONGEST_RANGE: u32 = 200;

/// `A..B` stands for each version between, and `{hops: LIST}` for each `{from, to}` of neighbours in the list.
pub fn values(written: &Node) -> Result<Vec<Node>, Problem> {
    let mut values = Vec::new();
    for item in written.items() {
        match (item.get("hops").filter(|_| item.entries().len() == 1), range(item)?) {
            (Some(list), _) => values.extend(hops(list)?),
            (_, Some(versions)) => {
                values.extend(versions.into_iter().map(|version| Node::scalar(version, false, item.span)))
            }
            _ => values.push(item.clone()),
        }
    }
    if values.is_empty() {
        return Err(Problem::at(written.span, "this axis has no values").fix("list at least one"));
    }
    Ok(values)
}

fn hops(list: &Node) -> Result<Vec<Node>, Problem> {
    let versions = values(list)?;
    if versions.len() < 2 {
        return Err(
            Problem::at(list.span, "a hop needs two versions").fix("write a range such as 1.30..1.33, or a list")
        );
    }
    let hop = |pair: &[Node]| {
        let entries = ["from", "to"]
            .into_iter()
            .zip(pair)
            .map(|(key, version)| (Node::scalar(key, true, list.span), version.clone()));
        Node { span: list.span, content: Content::Map(entries.collect()) }
    };
    Ok(versions.windows(2).map(hop).collect())
}

/// The versions of a range, or `None` for a value that is not two versions around `..`.
fn range(item: &Node) -> Result<Option<Vec<String>>, Problem> {
    let Some((first, last)) = item.text().and_then(|text| text.split_once("..")) else { return Ok(None) };
    let ends = [first, last].map(|end| Wanted::try_from(end.to_owned()));
    let prefix = if first.starts_with(['v', 'V']) { "v" } else { "" };
    let line = |channel: &str| {
        let (major, minor) = channel.strip_prefix('v')?.split_once('.')?;
        Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
    };
    let (start, numbers, end) = match &ends {
        [Ok(Wanted::Channel(a)), Ok(Wanted::Channel(b))] => match (line(a), line(b)) {
            (Some(a), Some(b)) if a.0 == b.0 => (format!("{prefix}{}.", a.0), Some((a.1, b.1)), String::new()),
            _ => Default::default(),
        },
        [Ok(Wanted::Exact(a)), Ok(Wanted::Exact(b))]
            if a.line() == b.line()
                && a.build() == b.build()
                && [a, b].iter().all(|end| **end == end.without_prerelease()) =>
        {
            (
                format!("{prefix}{}.{}.", a.major, a.minor),
                Some((a.patch, b.patch)),
                a.build().map_or(String::new(), |build| format!("+{build}")),
            )
        }
        [Ok(_), Ok(_)] => Default::default(),
        _ => return Ok(None),
    };
    match numbers.filter(|(from, to)| from <= to && to - from <= LONGEST_RANGE) {
        Some((from, to)) => Ok(Some((from..=to).map(|number| format!("{start}{number}{end}")).collect())),
        None => Err(Problem::at(item.span, "these two are not the ends of a range")
            .fix("go upwards, over minors as in 1.30..1.33, or over the patches of one minor as in v1.33.1+k3s1..v1.33.4+k3s1")),
    }
}
