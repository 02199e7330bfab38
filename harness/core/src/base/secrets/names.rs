//! Which names of keys, flags and variables say that their value is secret.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

static SECRET: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?i)token|passw|passphrase|secret|credential|(?:key|auth|_pat|pwd|(?:^|[_-])pass)$"));
/// Names such as `existingSecret`, `TOKEN_TTL` and `passwordKey` tell about a secret, and do not hold it.
static ABOUT: LazyLock<Regex> = LazyLock::new(|| {
    let ends = "name|namespace|file|path|dir|ref|ttl|seconds|timeout|length|mode|type|enabled|provider|encryption";
    let keys = "topology|label|annotation|password|token|user|username|public";
    pattern(&format!("(?i)^existing|pull[_-]?secret|(?:{ends})s?$|(?:{keys})[_-]?key$"))
});
static GROUP: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)(?:secret|password|token|credential)s$"));
/// A path, a label's key such as `kubernetes.io/hostname`, a reference to a variable, or a switch.
static NEVER_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:/[a-z0-9._-]+)+/?",
        r"/(?:etc|var|run|opt|usr|tmp|home|root|srv|mnt)/\S*",
        r"[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:io|com|org|dev|sh)/[a-z.-]+",
        r"\$\{?[A-Z_]+\}?|\$[({].*",
        r"(?i:true|false|null)?",
    ];
    pattern(&format!("^(?:{})$", forms.join("|")))
});

/// A name may be a path such as `auth.password`.
pub fn is_secret_name(name: &str) -> bool {
    let (above, last) = name.rsplit_once('.').unwrap_or(("", name));
    (SECRET.is_match(last) || above.split('.').any(is_group_of_secrets)) && !is_about_a_secret(last)
}

pub fn is_about_a_secret(name: &str) -> bool {
    ABOUT.is_match(name)
}

/// Whether the values in a map of this name are secret, whatever their own names.
pub fn is_group_of_secrets(name: &str) -> bool {
    GROUP.is_match(name) && !is_about_a_secret(name)
}

pub fn could_be_secret(value: &str) -> bool {
    !NEVER_SECRET.is_match(value)
}
