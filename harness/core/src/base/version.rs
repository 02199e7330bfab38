//! The versions of releases: spelling, order, and what a hop between two deserves a warning for.

mod wanted;

pub use wanted::Wanted;

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{DistroFacts, DistroName};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
    /// What follows the `-`, such as `rc1`.
    prerelease: Option<String>,
    /// What follows the `+`: a distro's revision, or its prefix for a build by commit and the start of the hash.
    build: Option<String>,
}

fn distros() -> impl Iterator<Item = &'static DistroFacts> {
    DistroName::ALL.into_iter().map(DistroName::facts)
}

static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    let numbers = r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})";
    let prerelease = r"(?:-((?:alpha|beta|rc)\.?\d{1,4}|dev))?";
    let revisions: Vec<_> = distros().filter_map(|facts| facts.revision_pattern).collect();
    let commit_prefixes: Vec<_> = distros().filter_map(|facts| facts.commit_prefix).map(regex::escape).collect();
    // Image tags spell the `+` as `-`.
    let revision = format!("[+-]({})", revisions.join("|"));
    let commit = format!(r"\+((?:{})?[0-9a-f]{{7,40}}(?:[-.]dirty)?)", commit_prefixes.join("|"));
    Regex::new(&format!("^{numbers}{prerelease}(?:{revision}|{commit})?$")).expect("a valid pattern")
});

/// Lists a version of each distro, as "a, b or c".
fn examples() -> String {
    let [others @ .., last] = DistroName::ALL.map(|name| name.facts().example_version);
    format!("{} or {last}", others.join(", "))
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let parts = SYNTAX
            .captures(&lower)
            .ok_or_else(|| format!("`{text}` is not a version; write it like {}", examples()))?;
        let number = |group: usize| parts[group].parse().map_err(|_| format!("`{text}` is not a version"));
        let word = |group| parts.get(group).map(|part| part.as_str().to_owned());
        Ok(Self {
            major: number(1)?,
            minor: number(2)?,
            patch: number(3)?,
            prerelease: word(4),
            build: word(5).or(word(6)),
        })
    }
}

impl Version {
    /// The minor line, such as `(1, 33)`.
    pub fn line(&self) -> (u32, u32) {
        (self.major, self.minor)
    }

    pub fn build(&self) -> Option<&str> {
        self.build.as_deref()
    }

    /// The upstream release that this one is built on, such as `1.33.4`.
    pub fn upstream(&self) -> String {
        format!("{}.{}.{}", self.major, self.minor, self.patch)
    }

    pub fn without_prerelease(&self) -> Self {
        Self { prerelease: None, ..self.clone() }
    }

    pub fn image_tag(&self) -> String {
        self.to_string().replace('+', "-")
    }

    /// Whether `self`, as reported by a component, is the version that `wanted` names.
    /// A `wanted` with nothing after a `+` names every revision.
    pub fn satisfies(&self, wanted: &Version) -> bool {
        let any_revision = || wanted.build.is_none() && *wanted == Self { build: None, ..self.clone() };
        self == wanted || any_revision()
    }

    /// As `satisfies`, for a Kubernetes component. One that comes in an image leaves out the `-rc1` of its release.
    pub fn is_component_of(&self, wanted: &Version) -> bool {
        let is_built_as =
            |prefix: Option<&str>| wanted.build().zip(prefix).is_some_and(|(build, prefix)| build.starts_with(prefix));
        let is_from_image = |facts: &DistroFacts| {
            let is_of_release = is_built_as(facts.revision) && self.satisfies(&wanted.without_prerelease());
            // A build by commit ships the images of some release with the same upstream version.
            let is_commit = is_built_as(facts.commit_prefix) || wanted.prerelease.as_deref() == Some("dev");
            let is_of_commit = is_commit && self.upstream() == wanted.upstream();
            facts.runs_components_from_images && (is_of_release || is_of_commit)
        };
        self.satisfies(wanted) || distros().any(is_from_image)
    }

    /// The revision outranks the prerelease: a candidate for the second revision follows the first revision.
    fn rank(&self) -> impl Ord {
        let trailing_number = |text: &str| -> u32 {
            let digits = text.trim_end_matches(|c: char| c.is_ascii_digit()).len();
            text[digits..].parse().unwrap_or(0)
        };
        let prerelease = self.prerelease.as_deref();
        // alpha, beta and rc happen to sort by their first letter.
        let stage = prerelease.map_or((u8::MAX, 0), |text| (text.as_bytes()[0], trailing_number(text)));
        (self.major, self.minor, self.patch, self.build().map(trailing_number), stage)
    }

    /// Why upstream does not support this hop, if it does not.
    pub fn hop_warning(&self, to: &Version) -> Option<String> {
        if to < self {
            Some(format!("{self} to {to} is a downgrade"))
        } else if to.minor > self.minor + 1 {
            Some(format!("{self} to {to} skips a minor version"))
        } else {
            None
        }
    }
}

/// Whether two versions of a Helm chart are the same, with or without a `v`.
pub fn is_same_chart_version(a: &str, b: &str) -> bool {
    a.trim_start_matches('v') == b.trim_start_matches('v')
}

/// Whether a chart's version is lower than another, by the numbers before any `-` or `+`.
pub fn is_older_chart_version(version: &str, than: &str) -> bool {
    let numbers = |text: &str| -> Vec<u64> {
        let release = text.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        release.split('.').map_while(|number| number.parse().ok()).collect()
    };
    numbers(version) < numbers(than)
}

/// Why the version skew policy forbids this mix of servers and agents, if it does.
pub fn skew_warning(servers: &[&Version], agents: &[&Version]) -> Option<String> {
    let oldest = servers.iter().min()?;
    let newest = servers.iter().max()?;
    if newest.minor > oldest.minor + 1 {
        return Some(format!("servers on {oldest} and {newest} are more than one minor version apart"));
    }
    agents.iter().find_map(|agent| {
        let allowed_lag = if agent.line() < (1, 25) { 2 } else { 3 };
        if agent.line() > oldest.line() {
            Some(format!("an agent on {agent} is newer than a server on {oldest}"))
        } else if agent.minor + allowed_lag < newest.minor {
            Some(format!("an agent on {agent} is over {allowed_lag} minor versions behind a server on {newest}"))
        } else {
            None
        }
    })
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank()).then_with(|| self.to_string().cmp(&other.to_string()))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.upstream())?;
        if let Some(prerelease) = &self.prerelease {
            write!(f, "-{prerelease}")?;
        }
        self.build.iter().try_for_each(|build| write!(f, "+{build}"))
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> String {
        version.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn v(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn releases_sort_in_the_order_they_ship() {
        let shipped = [
            "v1.9.11+rke2r1",
            "v1.28.7-alpha2+rke2r1",
            "v1.28.7-rc2+rke2r1",
            "v1.28.7-rc10+rke2r1",
            "v1.28.7+rke2r1",
            "v1.28.7-rc1+rke2r2",
            "v1.28.7+rke2r2",
            "v1.28.7+rke2r10",
            "v1.28.10+rke2r1",
        ];
        assert!(shipped.map(v).is_sorted_by(|a, b| a < b));
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn versions_read_back_and_sort_by_their_numbers(
            texts in proptest::array::uniform2(r"[vV]?1\.[0-9]{1,2}\.[0-9]{1,2}(-(alpha|beta|rc)[1-9])?([+-](k3s|rke2r)[1-9])?")
        ) {
            let [a, b] = texts.map(|text| v(&text));
            proptest::prop_assert!(v(&a.to_string()) == a && v(&a.image_tag()) == a && a.satisfies(&a));
            proptest::prop_assert_eq!(a.cmp(&b), b.cmp(&a).reverse());
            proptest::prop_assert!((a.minor, a.patch) >= (b.minor, b.patch) || a < b);
        }
    }

    #[test]
    fn spellings_name_one_version() {
        for text in ["1.28.8+rke2r1", "v1.28.8-rke2r1", "V1.28.8+RKE2R1"] {
            assert_eq!(v(text).to_string(), "v1.28.8+rke2r1");
        }
        assert_eq!(v("v1.17.0+k3s.1").to_string(), "v1.17.0+k3s.1");
        assert_eq!(Wanted::try_from("1.30".to_owned()), Ok(Wanted::Channel("v1.30".into())));
        assert!(Wanted::try_from("1.30.x".to_owned()).is_err());
    }

    #[test]
    fn a_revision_is_compared_only_when_asked_for() {
        assert!(v("1.21.5+rke2r2").satisfies(&v("1.21.5")));
        assert!(!v("1.21.5+rke2r2").satisfies(&v("1.21.5+rke2r1")));
        assert!(!v("1.21.5").satisfies(&v("1.21.5+rke2r1")));
        assert!(!v("1.21.5-rc1+k3s1").satisfies(&v("1.21.5")));
    }

    #[test]
    fn only_components_from_images_may_differ_from_their_release() {
        assert!(v("1.28.7+rke2r1").is_component_of(&v("1.28.7-rc1+rke2r1")));
        assert!(v("1.28.7+rke2r1").is_component_of(&v("1.28.7+dev.1a2b3c4d")));
        assert!(v("1.24.7+rke2r1").is_component_of(&v("1.24.7-dev+1a2b3c4d")));
        assert!(v("1.28.7+rke2r1").is_component_of(&v("1.28.7+dev.1a2b3c4d.dirty")));
        assert!(!v("1.28.7+k3s-1a2b3c4d").is_component_of(&v("1.28.7+k3s-1a2b3c4d-dirty")));
        assert!(!v("1.28.7+k3s1").is_component_of(&v("1.28.7-rc1+k3s1")));
        assert!(!v("1.28.7+k3s1").is_component_of(&v("1.28.7+k3s-1a2b3c4d")));
    }

    #[test]
    fn a_refusal_shows_each_distros_spelling() {
        let refusal = "x".parse::<Version>().unwrap_err();
        assert_eq!(refusal, "`x` is not a version; write it like 1.33.4, v1.33.4+k3s1 or v1.33.4+rke2r1");
    }

    #[test]
    fn unsupported_hops_and_mixes_get_a_warning() {
        assert_eq!(v("1.32.3").hop_warning(&v("1.33.4")), None);
        assert!(v("1.31.4").hop_warning(&v("1.33.4")).unwrap().contains("skips"));
        assert!(v("1.33.4+k3s2").hop_warning(&v("1.33.4+k3s1")).unwrap().contains("downgrade"));
        let skew = |servers: [&str; 2], agent| skew_warning(&[&v(servers[0]), &v(servers[1])], &[&v(agent)]);
        assert_eq!(skew(["1.32.3", "1.33.4"], "1.30.3"), None);
        assert!(skew(["1.31.4", "1.33.4"], "1.31.4").unwrap().contains("apart"));
        assert!(skew(["1.32.3", "1.33.4"], "1.33.4").unwrap().contains("newer"));
        assert!(skew(["1.25.3", "1.25.3"], "1.22.4").unwrap().contains("behind"));
    }
}
