//! Whether a table needs state for each key, and why.

use crate::hudi::{Derivation, Role, Table};
use crate::table::merge::MergeRule;

/// `[tracking] enabled`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Tracking {
    /// Only for a change feed whose record key is the source's key.
    #[default]
    Auto,
    On,
    Off,
}

/// What would go wrong in a table if nothing were remembered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Need {
    /// A row can change its path, and the writer looks for it only in the path of its event.
    pub has_moves: bool,
    /// A delete loses to its row unless it has the row's ordering value.
    pub has_ordered_deletes: bool,
}

impl Need {
    pub(crate) fn of(table: &Table) -> Self {
        let fields = table.fields();
        let keys = || fields.iter().filter(|field| field.role == Role::Key);
        let is_key = |steps: &[String]| keys().any(|key| key.steps == steps);
        let merge = table.merge();
        if merge.rule == MergeRule::Append || keys().next().is_none() {
            return Self::default();
        }
        let mut ordering = merge.ordering.iter();
        Self {
            has_moves: table.deletes_by_path() && fields.iter().any(|f| !is_key(&f.steps)),
            has_ordered_deletes: merge.can_ignore_deletes()
                && ordering.any(|field| field.derivation == Derivation::Never),
        }
    }

    pub fn is_any(self) -> bool {
        self.has_moves || self.has_ordered_deletes
    }
}
