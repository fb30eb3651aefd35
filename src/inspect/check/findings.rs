//! The results of checks, and the list that collects them.

use crate::error::Error;

/// The result of one check.
pub(crate) struct Finding {
    pub subject: Subject,
    pub outcome: Outcome,
}

impl Finding {
    /// For an error that has ended a pipeline's checks.
    pub(crate) fn of_cluster(error: Error) -> Self {
        Self {
            subject: Subject::Cluster,
            outcome: Outcome::Fail(error),
        }
    }
}

/// The text of an outcome may have several lines, and may quote records.
pub(crate) enum Outcome {
    Pass(String),
    Skip(String),
    Warn(String),
    Fail(Error),
    /// The command that creates a topic which lakekey may not create. It follows that failure.
    Command(String),
}

/// What a check is about.
#[derive(Clone, Copy, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Subject {
    Brokers,
    Cluster,
    Configuration,
    Connector,
    Contract,
    DeadLetter,
    Example,
    Files,
    /// One input topic.
    Input,
    /// The input topics compared with each other.
    Inputs,
    #[strum(serialize = "keyed rows")]
    KeyedRows,
    Keys,
    Mend,
    Ordering,
    Output,
    Pipelines,
    Records,
    Registry,
    Routing,
    Rows,
    Schema,
    Settings,
    Start,
    State,
    Table,
    Topics,
    Tracking,
    Writer,
}

/// Passes findings on, and remembers the failures so that checks that depend on them are left out.
pub(super) struct Checklist<'a> {
    report: &'a mut dyn FnMut(Finding),
    failed: Vec<Subject>,
}

impl<'a> Checklist<'a> {
    pub(super) fn new(report: &'a mut dyn FnMut(Finding)) -> Self {
        Self {
            report,
            failed: Vec::new(),
        }
    }

    pub(super) fn pass(&mut self, subject: Subject, detail: &str) {
        self.add(subject, Outcome::Pass(detail.into()));
    }

    pub(super) fn skip(&mut self, subject: Subject, why: &str) {
        self.add(subject, Outcome::Skip(why.into()));
    }

    pub(super) fn warn(&mut self, subject: Subject, warning: &str) {
        self.add(subject, Outcome::Warn(warning.into()));
    }

    pub(super) fn fail(&mut self, subject: Subject, error: Error) {
        self.failed.push(subject);
        self.add(subject, Outcome::Fail(error));
    }

    pub(super) fn command(&mut self, subject: Subject, command: String) {
        self.add(subject, Outcome::Command(command));
    }

    pub(super) fn has_failed(&self, subject: Subject) -> bool {
        self.failed.contains(&subject)
    }

    /// Returns the value, or reports the error as a failure.
    pub(super) fn require<T>(
        &mut self,
        subject: Subject,
        result: Result<T, impl Into<Error>>,
    ) -> Option<T> {
        result
            .map_err(|error| self.fail(subject, error.into()))
            .ok()
    }

    fn add(&mut self, subject: Subject, outcome: Outcome) {
        (self.report)(Finding { subject, outcome });
    }
}
