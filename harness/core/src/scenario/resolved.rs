//! A cell as a scenario of its own, with no matrix and no reference left.

use serde_json::Value;

use super::Cell;

impl Cell {
    /// The cell's scenario, with only the steps, faults and bugs that apply to it.
    pub fn resolved(&self) -> Value {
        let mut scenario = self.tree.as_typed();
        self.keep_own(&mut scenario["steps"]);
        for step in scenario["steps"].as_array_mut().into_iter().flatten() {
            step.get_mut("faults").into_iter().for_each(|faults| self.keep_own(faults));
        }
        scenario.get_mut("bug").into_iter().for_each(|bugs| self.keep_own(bugs));
        if let Some(keys) = scenario.as_object_mut() {
            keys.retain(|key, _| key != "include" && key != "exclude");
        }
        scenario
    }

    /// Drops the items whose `when` is about other cells, and the `when` of the rest.
    pub(super) fn keep_own(&self, items: &mut Value) {
        let mut list = if let Value::Array(list) = items { std::mem::take(list) } else { vec![items.take()] };
        list.retain_mut(|item| {
            let when = item.as_object_mut().and_then(|keys| keys.shift_remove("when"));
            self.is(when
                .and_then(|when| serde_json::from_value(when).ok())
                .map(|when: indexmap::IndexMap<_, _>| when.into())
                .as_ref())
        });
        *items = list.into();
    }
}
