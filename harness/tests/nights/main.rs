//! What reads several runs, tried on runs that are made from those of the first release.

#[path = "../common/browser.rs"]
mod browser;
mod compare;
mod merge;
mod nightly;
mod runs;
mod trend;
