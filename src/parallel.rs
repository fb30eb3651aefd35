//! Works on several pipelines at once, since each mostly waits for the brokers.

use std::thread;

const THREADS: usize = 6;

/// Calls `work` for each item on some thread, and `finish` with the results in their order.
pub(crate) fn for_each<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut finish: impl FnMut(&T, R),
) {
    for group in items.chunks(THREADS) {
        thread::scope(|scope| {
            let threads = Vec::from_iter(group.iter().map(|item| scope.spawn(|| work(item))));
            for (item, thread) in group.iter().zip(threads) {
                finish(
                    item,
                    thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                );
            }
        });
    }
}
