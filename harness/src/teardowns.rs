//! The removal of clusters, which goes on in the background while later cells run.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

/// Cells that fail at once end faster than their clusters can be removed, and Docker refuses a flood of connections.
const MOST_AT_ONCE: usize = 16;

pub struct Teardowns {
    tasks: Mutex<Vec<JoinHandle<Result<()>>>>,
    permits: Arc<Semaphore>,
}

impl Default for Teardowns {
    fn default() -> Self {
        Self { tasks: Mutex::default(), permits: Arc::new(Semaphore::new(MOST_AT_ONCE)) }
    }
}

impl Teardowns {
    /// Runs `teardown` in a task that outlives its cell.
    pub fn add(&self, teardown: impl Future<Output = Result<()>> + Send + 'static) {
        let permits = self.permits.clone();
        self.tasks.lock().push(tokio::spawn(async move {
            let _permit = permits.acquire().await?;
            teardown.await
        }));
    }

    /// Waits for the removal of every cluster, and returns the first failure or panic.
    pub async fn finish(&self) -> Result<()> {
        let tasks = std::mem::take(&mut *self.tasks.lock());
        futures::future::join_all(tasks).await.into_iter().try_for_each(|ended| ended?)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[tokio::test]
    async fn only_a_few_run_at_once_and_a_failure_stops_no_other() {
        static RUNNING: AtomicUsize = AtomicUsize::new(0);
        static MOST: AtomicUsize = AtomicUsize::new(0);
        static ENDED: AtomicUsize = AtomicUsize::new(0);
        let teardowns = Teardowns::default();
        for number in 0..100 {
            teardowns.add(async move {
                MOST.fetch_max(RUNNING.fetch_add(1, SeqCst) + 1, SeqCst);
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
                RUNNING.fetch_sub(1, SeqCst);
                ENDED.fetch_add(1, SeqCst);
                anyhow::ensure!(number != 7, "the cluster is stuck");
                Ok(())
            });
        }
        assert_eq!(teardowns.finish().await.unwrap_err().to_string(), "the cluster is stuck");
        assert_eq!((MOST.load(SeqCst), ENDED.load(SeqCst)), (MOST_AT_ONCE, 100));
    }
}
