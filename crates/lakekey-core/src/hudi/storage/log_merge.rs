//! Merges a file slice's log records with each other, and then with its base file's rows.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::log::{Block, Delete};
use super::snapshot::{BATCH_ROWS, META_COLUMNS, MergeColumns, Snapshot};
use super::snapshot_merge::Contender;
use crate::json::Json;
use crate::table::stored::packed::{pack, unpack};
use crate::table::stored::{Rows, found};
use crate::value::{ColumnType, Field, Logical, Value};

/// The meta fields of a row, and then its columns.
type RowFields<'a> = SmallVec<[Field<'a>; 12]>;

/// The newest log record of each key. Give it the blocks in order, then the base file's rows, and
/// then call [`Self::finish`].
pub struct LogMerge<'a> {
    columns: &'a MergeColumns,
    /// The hasher is fixed, so that every read gives the rows in the same order.
    records: HashMap<Box<[u8]>, LogRecord, FixedState>,
    /// The newest type of each column.
    types: Vec<ColumnType>,
    /// Only the keys of this share are merged: its number, and the count of shares.
    share: (u64, u64),
    block: BlockTraits,
}

#[derive(Default, Clone, Copy)]
struct BlockTraits {
    number: u32,
    is_partial: bool,
    has_positions: bool,
}

struct LogRecord {
    /// The packed fields of a row, or only the ordering values of a delete.
    fields: Box<[u8]>,
    is_delete: bool,
    is_partial: bool,
    /// How many rows of the base file it applies to. A key can be there twice, and a reader changes
    /// only the first row unless a block names each by its position.
    targets: u32,
    /// How many rows of the base file it has met.
    met: u32,
    /// The last block that had the key, and how often.
    seen: (u32, u32),
}

impl<'a> LogMerge<'a> {
    /// A slice whose log records do not fit in memory is read `shares` times, once for each `share`
    /// of its keys. Fails, with the reason, if the table's merge is not supported.
    pub fn new(snapshot: &'a Snapshot, share: u64, shares: u64) -> Result<Self, String> {
        Ok(Self {
            columns: snapshot.merge.as_ref()?,
            records: HashMap::default(),
            types: vec![ColumnType::Absent; snapshot.columns(true).len()],
            share: (share, shares),
            block: BlockTraits::default(),
        })
    }

    pub fn start_block(&mut self, block: &Block) {
        self.block = BlockTraits {
            number: self.block.number + 1,
            is_partial: block.header.is_partial,
            has_positions: block.header.has_positions,
        };
    }

    pub fn add_records(&mut self, rows: &Rows) {
        for (known, column) in self.types.iter_mut().zip(&rows.fields) {
            if column.kind() != ColumnType::Absent {
                *known = column.kind();
            }
        }
        for number in 0..rows.count() {
            let fields: RowFields<'_> = rows.row(number).collect();
            let key = rows.record_keys.text(number);
            match self.columns.is_delete(rows, number) {
                true => self.add(key, &ordering(self.columns, &fields, false), true),
                false => self.add(key, &fields, false),
            }
        }
    }

    pub fn add_delete(&mut self, delete: &Delete<'_>) {
        self.add(delete.record_key, &delete.ordering, true);
    }

    fn add(&mut self, key: &[u8], fields: &[Field<'_>], is_delete: bool) {
        if !self.has_share_of(key) {
            return;
        }
        let (columns, block) = (self.columns, self.block);
        let Some(old) = self.records.get_mut(key) else {
            let record = LogRecord {
                fields: packed(fields),
                is_delete,
                is_partial: block.is_partial,
                targets: 1,
                met: 0,
                seen: (block.number, 1),
            };
            self.records.insert(key.into(), record);
            return;
        };
        let repeats = if old.seen.0 == block.number {
            old.seen.1
        } else {
            0
        };
        old.seen = (block.number, repeats + 1);
        if block.has_positions {
            old.targets = old.targets.max(repeats + 1);
        }
        let old_fields: RowFields<'_> = unpack(&old.fields).collect();
        let is_replaced = columns.merge.replaces_log_record(
            &Contender {
                ordering: &ordering(columns, &old_fields, old.is_delete),
                is_delete: old.is_delete,
            },
            &Contender {
                ordering: &ordering(columns, fields, is_delete),
                is_delete,
            },
        );
        let text = &mut String::new();
        let merged = match (is_replaced, old.is_delete || is_delete) {
            (false, true) => return,
            (true, true) => packed(fields),
            (true, false) => packed(&fill(columns, fields, block.is_partial, &old_fields, text)),
            (false, false) => packed(&fill(columns, &old_fields, old.is_partial, fields, text)),
        };
        drop(old_fields);
        old.fields = merged;
        old.is_partial = block.is_partial && (old.is_partial || old.is_delete);
        old.is_delete = is_delete;
    }

    /// The rows that are left of a batch from the base file.
    pub fn merge_base(&mut self, base: &Rows) -> Rows {
        let columns = self.columns;
        let types = base.fields.iter().zip(&self.types);
        let types = types.map(|(column, newest)| match newest {
            ColumnType::Absent => column.kind(),
            _ => *newest,
        });
        let mut merged = Rows::of_types(&Vec::from_iter(types));
        for number in 0..base.count() {
            let key = base.record_keys.text(number);
            if !self.has_share_of(key) {
                continue;
            }
            let Some(record) = self.records.get_mut(key).filter(|r| r.met < r.targets) else {
                merged.push(base.row(number));
                continue;
            };
            record.met += 1;
            let old: RowFields<'_> = base.row(number).collect();
            let new: RowFields<'_> = unpack(&record.fields).collect();
            let is_replaced = columns.merge.replaces_base_row(
                &Contender {
                    ordering: &ordering(columns, &old, false),
                    is_delete: false,
                },
                &Contender {
                    ordering: &ordering(columns, &new, record.is_delete),
                    is_delete: record.is_delete,
                },
            );
            let text = &mut String::new();
            match (is_replaced, record.is_delete) {
                (true, true) => {}
                (false, true) => merged.push(old),
                (true, false) => merged.push(fill(columns, &new, record.is_partial, &old, text)),
                (false, false) => merged.push(fill(columns, &old, false, &new, text)),
            }
        }
        merged
    }

    /// The rows that only the log files hold, in batches.
    pub fn finish(&self) -> impl Iterator<Item = Rows> {
        let mut records = self.records.values().filter(|r| r.met == 0 && !r.is_delete);
        std::iter::from_fn(move || {
            let mut rows = Rows::of_types(&self.types);
            for record in records.by_ref().take(BATCH_ROWS) {
                rows.push(unpack(&record.fields));
            }
            (rows.count() > 0).then_some(rows)
        })
    }

    fn has_share_of(&self, key: &[u8]) -> bool {
        let (share, shares) = self.share;
        // Another seed than the map's, or its keys would crowd into a part of its buckets.
        shares == 1 || FixedState::with_seed(1).hash_one(key) % shares == share
    }
}

/// The ordering values among `fields`, which for a delete are all of them.
fn ordering<'f>(
    columns: &MergeColumns,
    fields: &[Field<'f>],
    is_delete: bool,
) -> SmallVec<[Field<'f>; 2]> {
    let value = |column: &usize| fields[META_COLUMNS.len() + column];
    match is_delete {
        true => fields.into(),
        false => columns.ordering.iter().map(value).collect(),
    }
}

/// The winner's fields, with the loser's where the merge keeps those. `text` is room for a whole row.
fn fill<'f>(
    columns: &MergeColumns,
    winner: &[Field<'f>],
    is_partial: bool,
    loser: &[Field<'f>],
    text: &'f mut String,
) -> RowFields<'f> {
    let gives_way = |field: Field<'_>| columns.merge.gives_way(field, is_partial);
    let pick = |(own, other): (&Field<'f>, &Field<'f>)| if gives_way(*own) { *other } else { *own };
    let mut fields: RowFields<'f> = winner.iter().zip(loser).map(pick).collect();
    if let Some(slot) = columns.whole_row.map(|column| META_COLUMNS.len() + column)
        && let Some(row) = fill_whole_row([winner[slot], loser[slot]], gives_way)
    {
        *text = row;
        fields[slot] = found(Value::String(text.as_bytes()), Logical::None);
    }
    fields
}

fn fill_whole_row(rows: [Field<'_>; 2], gives_way: impl Fn(Field<'_>) -> bool) -> Option<String> {
    let [winner, loser] = rows.map(|field| match field.value()? {
        Value::String(text) => Json::parse(str::from_utf8(text).ok()?).ok(),
        _ => None,
    });
    let (mut winner, loser) = winner.zip(loser.as_ref())?;
    for name in loser.member_names() {
        let own = match winner.get(name) {
            None => Field::Absent { depth: 0 },
            Some(Json::Null) => found(Value::Null, Logical::None),
            Some(Json::String(text)) => found(Value::String(text.as_bytes()), Logical::None),
            Some(_) => continue,
        };
        if gives_way(own) {
            winner.set(name, loser.get(name)?.clone());
        }
    }
    Some(winner.to_string())
}

fn packed(fields: &[Field<'_>]) -> Box<[u8]> {
    let mut bytes = Vec::with_capacity(128);
    pack(fields.iter().copied(), &mut bytes);
    bytes.into()
}
