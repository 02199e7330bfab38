//! Records the fields that the cluster's OpenAPI document gives a kind.

use std::collections::HashMap;
use std::time::Duration;

use hopcheck_core::history::{KindName, Record, Shape};
use parking_lot::Mutex;

use crate::api::{Api, Reply};
use crate::live::History;

const PATIENCE: Duration = Duration::from_secs(30);

/// The step in which each kind's schema was last read. The document has megabytes, so that is done once a step.
#[derive(Default)]
pub struct Schemas(Mutex<HashMap<String, Option<usize>>>);

impl Schemas {
    pub async fn read(&self, api: &Api, history: &History, kind: &KindName) {
        let key = kind.key();
        let step = history.read(|state| state.step_number);
        if self.0.lock().get(&key) == Some(&step) {
            return;
        }
        let Ok(Ok(Some(shape))) = tokio::time::timeout(history.time_scale.of(PATIENCE), shape_of(api, kind)).await
        else {
            return;
        };
        self.0.lock().insert(key.clone(), step);
        let is_new = history.read(|state| state.schemas.get(&key).into_iter().flatten().all(|known| **known != shape));
        if is_new {
            history.record(Record::Schema { kind: key, shape: shape.into() });
        }
    }
}

async fn shape_of(api: &Api, kind: &KindName) -> Reply<Option<Shape>> {
    // Discovery would wait out an outage.
    api.try_get("/version").await?;
    let Some(resource) = api.resolve(kind).await? else { return Ok(None) };
    let document = api.try_get("/openapi/v2").await?;
    Ok(Shape::of_kind(&document, &resource.api_version, &resource.kind))
}
