//! The fields that a key generator reads. Each has a slot: its index in the list.

use std::ops::{Deref, DerefMut};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Key,
    Partition,
    Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WantedField {
    /// The name as the options spell it.
    pub name: String,
    pub steps: Vec<String>,
    pub(crate) role: Role,
    /// An option with which Hudi Streamer may create or change this column.
    pub(crate) derived_by: Option<String>,
}

/// The fields that the key generator reads, in slot order.
#[derive(Default)]
pub(crate) struct FieldSlots(Vec<WantedField>);

/// A reference to one field of [`FieldSlots`].
pub(crate) struct Slot {
    pub index: usize,
    pub name: String,
}

impl Slot {
    /// The name without the trailing dots that Hudi's lookup ignores.
    pub(crate) fn lookup_name(&self) -> &str {
        self.name.trim_end_matches('.')
    }
}

impl FieldSlots {
    pub(crate) fn add(&mut self, name: &str, role: Role) -> Slot {
        let steps = name
            .trim_end_matches('.')
            .split('.')
            .map(str::to_owned)
            .collect();
        self.0.push(WantedField {
            name: name.to_owned(),
            steps,
            role,
            derived_by: None,
        });
        Slot {
            index: self.0.len() - 1,
            name: name.to_owned(),
        }
    }

    pub(crate) fn names(&self, role: Role) -> Vec<&str> {
        self.iter()
            .filter(|field| field.role == role)
            .map(|field| field.name.as_str())
            .collect()
    }
}

impl Deref for FieldSlots {
    type Target = [WantedField];

    fn deref(&self) -> &[WantedField] {
        &self.0
    }
}

impl DerefMut for FieldSlots {
    fn deref_mut(&mut self) -> &mut [WantedField] {
        &mut self.0
    }
}
