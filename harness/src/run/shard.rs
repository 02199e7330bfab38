//! Dividing cells among machines. Each works out the same division alone.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.trim().parse().ok()?, count.trim().parse().ok()?)));
        match numbers {
            Some((index, count @ ..=10_000)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err(format!("`{text}` is no shard; write I/N, such as 2/3, with I from 1 to N")),
        }
    }
}

impl Shard {
    /// The places of this shard's cells, in order. The longest cells are dealt first, each to the shard with the
    /// least to do. One whose time is unknown counts as the median.
    pub fn select(self, seconds: &[Option<f64>]) -> Vec<usize> {
        let mut known: Vec<_> = seconds.iter().flatten().copied().collect();
        known.sort_by(f64::total_cmp);
        let weight = |place: usize| seconds[place].or(known.get(known.len() / 2).copied()).unwrap_or_default().max(1.0);
        let mut places: Vec<_> = (0..seconds.len()).collect();
        places.sort_by(|a, b| weight(*b).total_cmp(&weight(*a)));
        let mut loads = vec![0.0_f64; self.count];
        places.retain(|place| {
            let lightest = (0..self.count).min_by(|a, b| loads[*a].total_cmp(&loads[*b])).unwrap_or_default();
            loads[lightest] += weight(*place);
            lightest + 1 == self.index
        });
        places.sort_unstable();
        places
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

            #[test]
            fn shards_divide_the_cells_and_their_time(seconds in prop::collection::vec(prop::option::of(1.0..900.0), 0..60), count in 1..9_usize) {
                let shards: Vec<_> = (1..=count).map(|index| Shard { index, count }.select(&seconds)).collect();
                let mut all = shards.concat();
                all.sort_unstable();
                prop_assert_eq!(all, Vec::from_iter(0..seconds.len()));

                let known: Vec<_> = seconds.iter().map(|time| time.or(Some(1.0))).collect();
                let load = |index| Shard { index, count }.select(&known).iter().filter_map(|place| known[*place]).sum::<f64>();
                let least = (1..=count).map(load).fold(f64::MAX, f64::min);
    let most = (1..=count).map(load).fold(0.0, f64::max);
                prop_assert!(most - least <= known.iter().flatten().fold(0.0, |a: f64, b| a.max(*b)) + 1e-6);
            }
        }
}
