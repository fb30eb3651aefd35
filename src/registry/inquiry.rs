//! Asks about one id until there is an answer that can be believed.
//!
//! A follower can lack a new schema for a moment. So "not found" counts only when the registry says
//! it again at the end of a grace, and an outage in between starts the grace anew.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use backon::Retryable;
use tokio::sync::Semaphore;

use super::cache::Start;
use super::source::{Answer, SchemaSource, Wanted};
use super::{BACKOFF, Shared};

const FIRST_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Inquiry {
    pub wanted: Wanted,
    pub grace: Duration,
    pub source: Arc<dyn SchemaSource>,
    pub shared: Weak<Shared>,
}

impl Inquiry {
    /// It ends early once nobody wants the answer. One that is not yet needed first takes a place
    /// in `crowd`, so that the last requests of early graces do not queue behind every first one.
    pub(super) async fn run(self, mut start: Start, crowd: Option<Arc<Semaphore>>) {
        let _place = match &crowd {
            Some(crowd) => Some(crowd.acquire().await),
            None => None,
        };
        let is_wanted = |cause: &String| {
            (self.shared.upgrade()).is_some_and(|shared| {
                (shared.cache()).note_failure(&self.wanted, cause, Instant::now())
            })
        };
        let attempt = || self.settle(std::mem::replace(&mut start, Start::Afresh));
        let outcome = attempt.retry(BACKOFF).when(is_wanted).await;
        if let (Ok(answer), Some(shared)) = (outcome, self.shared.upgrade()) {
            shared.cache().store(self.wanted, answer, Instant::now());
            shared.answered.notify_all();
        }
    }

    async fn settle(&self, start: Start) -> Result<Answer, String> {
        let mut answer = self.source.fetch(&self.wanted).await?;
        if start == Start::Renewal || !answer.is_doubtful() {
            return Ok(answer);
        }
        if let Some(shared) = self.shared.upgrade() {
            shared.cache().note_doubt(&self.wanted);
        }
        let (since, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            tokio::time::sleep(pause.min(self.grace.saturating_sub(since.elapsed()))).await;
            pause = pause.saturating_mul(3);
            let is_over = since.elapsed() >= self.grace;
            if is_over || !self.source.http().is_strained() {
                answer = self.source.fetch(&self.wanted).await?;
            }
            if is_over || !answer.is_doubtful() {
                return Ok(answer);
            }
        }
    }
}
