//! The `pipeline` field of log lines. A thread's lines have it while the thread is in its span.

use std::fmt;

use tracing::{Event, Span, Subscriber};
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormattedFields};
use tracing_subscriber::registry::LookupSpan;

use super::escape;

/// A pipeline's span. It is enabled at every log level, and replaces any other pipeline's span.
pub(crate) fn span_of(pipeline: &str) -> Span {
    tracing::error_span!(parent: None, "lakekey", pipeline = %pipeline)
}

/// Lifts the span's field to the top of a JSON line, where log stores look for labels.
pub(super) struct Labelled<F>(pub F);

impl<S, F> FormatEvent<S, JsonFields> for Labelled<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    F: FormatEvent<S, JsonFields>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line = String::new();
        self.0
            .format_event(context, Writer::new(&mut line), event)?;
        if let Some(span) = context.lookup_current()
            && let Some(label) = span.extensions().get::<FormattedFields<JsonFields>>()
            && let Some(label) = label.strip_prefix('{')
            && let Some(fields) = line.trim_end().strip_suffix('}')
        {
            line = format!("{fields},{label}\n");
        }
        writer.write_str(&escape::json(&line))
    }
}
