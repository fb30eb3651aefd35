//! Tells apart the writes of one input record.

/// Identifies a write even if the record gets another verdict when it is read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteId {
    /// With its index among the record's writes.
    Output(u8),
    DeadLetter,
}

/// The writes of a record that must not be sent again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct WriteSet(u8);

impl WriteId {
    fn bit(self) -> u8 {
        match self {
            Self::DeadLetter => 1,
            Self::Output(index) => 2 << index,
        }
    }
}

impl WriteSet {
    #[inline]
    pub(crate) fn contains(self, write: WriteId) -> bool {
        self.0 & write.bit() != 0
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn has_output(self) -> bool {
        self.0 & !WriteId::DeadLetter.bit() != 0
    }

    pub(super) fn forget_outputs(&mut self) {
        self.0 &= WriteId::DeadLetter.bit();
    }

    pub(super) fn insert(&mut self, write: WriteId) {
        self.0 |= write.bit();
    }

    pub(super) fn remove(&mut self, write: WriteId) {
        self.0 &= !write.bit();
    }
}

/// One write of the record at `offset`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Write {
    pub offset: i64,
    pub id: WriteId,
    /// Only a record's last write moves its partition's offset.
    pub is_last: bool,
}
