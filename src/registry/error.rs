//! The two ways in which a request to a registry fails.

/// The registry gave no answer that can be trusted, so the request is worth repeating. An outage is
/// never the fault of a record. The text is shown to the user, and must hold no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Outage(pub String);

/// Why a schema was not registered.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum RegisterError {
    #[error(transparent)]
    Outage(#[from] Outage),
    /// The registry answered, and would give the same answer again.
    #[error("{0}")]
    Refused(String),
}

impl RegisterError {
    /// Rewrites the reason for a refusal, and leaves an outage as it is.
    pub(super) fn map_refusal(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Refused(why) => Self::Refused(reword(why)),
            outage => outage,
        }
    }
}
