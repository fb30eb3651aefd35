//! A field of a record, borrowed from its payload: what the Avro reader hands to key generators.

/// A value as it is encoded, before any logical type is applied.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// Avro's `null`.
    Null,
    /// A `boolean`.
    Boolean(bool),
    /// An `int`.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// The bytes of a `string`. Producers do not always write valid UTF-8.
    String(&'a [u8]),
    /// The symbol of an `enum`.
    Enum(&'a str),
    /// A `bytes` value.
    Bytes(&'a [u8]),
    /// A `fixed` value.
    Fixed(&'a [u8]),
    /// A record. Its fields are reached by dotted names.
    Record,
    /// An array, whose items are not read.
    Array,
    /// A map, whose entries are not read.
    Map,
}

/// The logical types that affect keys. An annotation that Java's Avro finds invalid is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Logical {
    #[default]
    None,
    Date,
    TimestampMillis,
    TimestampMicros,
    LocalTimestampMillis,
    LocalTimestampMicros,
    Decimal {
        scale: u32,
    },
}

impl Logical {
    /// The unit of a timestamp.
    pub(crate) fn ticks_per_ms(self) -> Option<i64> {
        match self {
            Self::TimestampMillis | Self::LocalTimestampMillis => Some(1),
            Self::TimestampMicros | Self::LocalTimestampMicros => Some(1000),
            Self::None | Self::Date | Self::Decimal { .. } => None,
        }
    }
}

/// How the schema declares a field. Hudi reads a value only from some kinds of union.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// No union, or a union of null and one other type.
    Plain,
    /// A union of two types, neither of them null.
    Pair,
    /// A union of one type, or of three or more.
    OtherUnion,
}

/// The result of looking up a dotted name in one record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Field<'a> {
    /// For a [`Shape::Pair`], `logical` is the first branch's whichever branch holds the value,
    /// because that is the one Hudi applies.
    Found {
        value: Value<'a>,
        logical: Logical,
        shape: Shape,
    },
    /// The record at step number `depth` (0 is the root) has no field of that step's name.
    Absent { depth: usize },
    /// A step before the last holds null.
    NullParent,
    /// A step before the last holds something other than a record.
    NotARecord,
}

impl<'a> Field<'a> {
    /// The value, if the name led to one.
    #[inline]
    pub fn value(self) -> Option<Value<'a>> {
        match self {
            Self::Found { value, .. } => Some(value),
            _ => None,
        }
    }
}

/// The type of the column that Spark or Flink derives from a field's schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Absent,
    /// One type other than a decimal, with or without null.
    Plain(Logical),
    Decimal {
        precision: u32,
    },
    /// A `long` with a logical type that Hudi does not apply, such as `time-micros`.
    OtherTime,
    /// A union of `int` and `long`, or of `float` and `double`.
    Widening,
    /// A union of two kinds of text, or of bytes, which a table cannot tell apart.
    Clashing,
    /// Any other union of several types besides null.
    Mixed,
    /// A parent of the field is a union of several types besides null.
    UnderMixed,
}

/// The requested fields of one record. A slot is a position in the list of requested fields.
pub trait Fields {
    fn get(&self, slot: usize) -> Field<'_>;

    fn column_type(&self, slot: usize) -> ColumnType;
}

/// The steps of a dotted name.
pub(crate) fn steps_of(name: &str) -> Vec<String> {
    name.split('.').map(str::to_owned).collect()
}
