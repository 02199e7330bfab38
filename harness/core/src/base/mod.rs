//! The words that every other module uses: text, versions, objects, roles, verdicts, labels, secrets and the time scale.

mod distro;
pub mod files;
pub mod labels;
mod node;
pub mod object;
mod provider;
mod reach;
pub mod secrets;
pub mod text;
mod time_scale;
mod verdict;
pub mod version;

pub use distro::{DistroFacts, DistroName};
pub use files::Used;
pub use node::{Role, Selinux};
pub use provider::ProviderName;
pub use reach::Reach;
pub use time_scale::TimeScale;
pub use verdict::Verdict;
