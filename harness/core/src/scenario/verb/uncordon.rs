//! `uncordon`: lets pods onto nodes again. Its keys are those of `drain`.

use super::drain::{self, Drain};
pub use super::drain::{title_detail, validate};
use super::{Deadline, Facets};

pub fn facets(uncordon: &Drain) -> Facets<'_> {
    Facets { deadline: Deadline::Minutes(2), ..drain::facets(uncordon) }
}
