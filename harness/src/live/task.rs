//! The tasks of a cell. Each knows its cell's history, and none can die unnoticed.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use super::History;

tokio::task_local! {
    static HISTORY: Arc<History>;
}

/// The history of the cell that this task works for, if it works for one.
pub fn current_history() -> Option<Arc<History>> {
    HISTORY.try_with(Arc::clone).ok()
}

impl History {
    /// Runs `work` for this history's cell, so that its commands and its log lines go there.
    pub async fn scope<T>(self: &Arc<Self>, work: impl Future<Output = T>) -> T {
        HISTORY.scope(self.clone(), work).await
    }
}

/// Starts a task for the current cell, which ends when the handle is dropped.
///
/// If the task panics, the history is marked as broken, which ends the cell with an error. Without that, a wait
/// for what the task records would never end.
pub fn spawn(what: String, work: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
    let history = current_history();
    AbortOnDropHandle::new(tokio::spawn(async move {
        let Some(history) = history else { return work.await };
        if let Err(panic) = history.scope(AssertUnwindSafe(work).catch_unwind()).await {
            history.fail(format!("{what} has died: {}", panic_message(&*panic)));
        }
    }))
}

/// What a panic said, and what to do about it.
pub fn panic_message(panic: &(dyn Any + Send)) -> String {
    let said = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    format!("{}; this is a bug of hopcheck", said.unwrap_or("it panicked"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_dies_breaks_its_history() {
        let folder = tempfile::tempdir().unwrap();
        let history = History::for_tests(folder.path());
        let _task = history.scope(async { [spawn("the watch of pod".into(), async { panic!("no such key") })] }).await;
        let error = history.until_broken().await;
        assert_eq!(error.to_string(), "the watch of pod has died: no such key; this is a bug of hopcheck");
    }
}
