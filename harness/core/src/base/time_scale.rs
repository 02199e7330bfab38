//! How much slower than usual a cell's nodes are.

use std::time::Duration;

/// Every deadline is multiplied by this. What a scenario measures, such as `for` and an outage, is not.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "f64")]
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
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

impl TryFrom<f64> for TimeScale {
    type Error = String;

    fn try_from(factor: f64) -> Result<Self, String> {
        if (1.0..=1000.0).contains(&factor) { Ok(Self(factor)) } else { Err("give a number from 1 to 1000".into()) }
    }
}
