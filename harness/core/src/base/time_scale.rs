//! How much slower than usual a cell's nodes are.

use std::time::Duration;

/// Every deadline is multiplied by this. What a scenario measures, such as `for` and an outage, is not.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TimeScale(pub f64);

impl TimeScale {
    pub const USUAL: Self = Self(1.0);
    pub const EMULATED: Self = Self(6.0);

    pub fn of(self, deadline: Duration) -> Duration {
        deadline.mul_f64(self.0)
    }
}

impl std::str::FromStr for TimeScale {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let factor = text.parse().ok().filter(|factor| (1.0..=1000.0).contains(factor));
        factor.map(Self).ok_or_else(|| "give a number from 1 to 1000".into())
    }
}
