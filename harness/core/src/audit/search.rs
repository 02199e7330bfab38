//! `str::find` prepares its search anew at each call, which would take most of the time that a log does.

/// Where a literal first stands in a text.
macro_rules! find {
    ($text:expr, $literal:literal) => {{
        use memchr::memmem::Finder;
        static FINDER: std::sync::LazyLock<Finder<'static>> = std::sync::LazyLock::new(|| Finder::new($literal));
        FINDER.find($text.as_bytes())
    }};
}

/// What follows a literal's first occurrence in a text.
macro_rules! after {
    ($text:expr, $literal:literal) => {{
        let text: &str = $text;
        super::search::find!(text, $literal).map(|at| &text[at + $literal.len()..])
    }};
}

pub(super) use {after, find};
