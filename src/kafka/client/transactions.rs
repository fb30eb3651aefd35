//! Classifies the errors of transactional calls, and bounds the one call that can hang.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rdkafka::error::{KafkaError as ClientError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, Producer as _};
use rdkafka::util::Timeout;

use super::consumer::Consumer;
use crate::kafka::context::BaseContext;
use crate::kafka::ffi::Client;
use crate::kafka::partition_list::commit_list;
use crate::kafka::types::{Commits, KafkaError, TransactionError};

/// Describes a failure to do `what`, and says whether the call can be repeated.
pub(super) fn classify(context: &BaseContext, what: &str, error: &ClientError) -> TransactionError {
    let explained = context.explain(what, error);
    match error {
        ClientError::Transaction(e)
            if e.is_retriable() && !e.is_fatal() && !e.txn_requires_abort() =>
        {
            TransactionError::Pending(explained)
        }
        _ => TransactionError::Failed(explained),
    }
}

/// Adds offsets to a transaction. librdkafka's call ignores its timeout while a coordinator is
/// frozen, so it runs on its own thread. The worker can then stay in its group, or give up.
#[derive(Default)]
pub(super) struct OffsetSender {
    /// Set while a call is unanswered.
    answer: Option<Receiver<KafkaResult<()>>>,
}

impl OffsetSender {
    /// Starts a call unless one is running, and waits up to `wait` for its result.
    pub(super) fn send(
        &mut self,
        client: &Arc<Client<BaseProducer<BaseContext>>>,
        commits: &Commits,
        consumer: &Consumer,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        let answer = match self.answer.take() {
            Some(answer) => answer,
            None => start(client.clone(), commits, consumer).map_err(TransactionError::Failed)?,
        };
        let what = "add offsets to the transaction";
        let Ok(sent) = answer.recv_timeout(wait) else {
            self.answer = Some(answer);
            let timeout = ClientError::Global(Code::OperationTimedOut);
            let error = client.context().explain(what, &timeout);
            return Err(TransactionError::Pending(error));
        };
        sent.map_err(|error| classify(client.context(), what, &error))
    }
}

fn start(
    client: Arc<Client<BaseProducer<BaseContext>>>,
    commits: &Commits,
    consumer: &Consumer,
) -> Result<Receiver<KafkaResult<()>>, KafkaError> {
    let token = consumer
        .fencing_token()
        .ok_or_else(|| KafkaError::transient("the input partitions were lost"))?;
    let list = commit_list(commits);
    let (reply, answer) = mpsc::channel();
    let call = move || {
        let sent = client.send_offsets_to_transaction(&list, &token, Timeout::Never);
        let _ = reply.send(sent);
    };
    thread::Builder::new()
        .spawn(call)
        .map_err(|error| KafkaError::transient(error.to_string()))?;
    Ok(answer)
}
