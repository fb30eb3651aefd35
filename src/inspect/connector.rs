//! The settings that Debezium needs for a table to equal its source. None can be tested from here.

/// A Debezium connector, as its events show it.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Connector {
    /// Such as `postgresql`. Empty if the events do not say.
    pub name: String,
    pub is_json: bool,
    /// Whether `ExtractNewRecordState` has taken the rows out of their envelopes.
    pub is_flattened: bool,
}

/// Lines of a properties file that belong together, and what goes wrong without them.
pub(crate) type Advice = (&'static str, &'static [&'static str]);

impl Connector {
    pub(crate) fn settings(&self) -> Vec<Advice> {
        let may_be = |name| self.name.is_empty() || self.name == name;
        let all: [(bool, Advice); 9] = [
            (
                true,
                ("Or a truncate is never sent.", &["skipped.operations=none"]),
            ),
            (
                true,
                (
                    "Hudi takes only Avro's names for columns.",
                    &[
                        "field.name.adjustment.mode=avro",
                        "schema.name.adjustment.mode=avro",
                    ],
                ),
            ),
            (
                self.is_json,
                (
                    "Or dates and decimals have no type, and a null becomes the column's default.",
                    &[
                        "value.converter.schemas.enable=true",
                        "value.converter.replace.null.with.default=false",
                    ],
                ),
            ),
            (
                !self.is_json,
                (
                    "Or a null becomes the column's default.",
                    &["value.converter.ignore.default.for.nullables=true"],
                ),
            ),
            (
                self.is_flattened,
                (
                    "With ExtractNewRecordState as `unwrap`, or deletes and nulls are lost.",
                    &[
                        "transforms.unwrap.delete.tombstone.handling.mode=rewrite",
                        "transforms.unwrap.replace.null.with.default=false",
                    ],
                ),
            ),
            (
                may_be("postgresql"),
                (
                    "Or an update lacks its unchanged large columns. REPLICA IDENTITY FULL does as well, and a table with no key needs that. Leave unavailable.value.placeholder as it is.",
                    &[
                        "post.processors=reselect",
                        "post.processors.reselect.type=io.debezium.processors.reselect.ReselectColumnsPostProcessor",
                        "post.processors.reselect.reselect.null.values=false",
                    ],
                ),
            ),
            (
                may_be("postgresql"),
                (
                    "One topic for a partitioned table. Set it before the publication is created, and name the table's children in table.exclude.list.",
                    &["publish.via.partition.root=true"],
                ),
            ),
            (
                may_be("mysql") || may_be("mariadb"),
                ("MySQL itself needs binlog_row_image=FULL.", &[]),
            ),
            (
                true,
                (
                    "ADD COLUMN ... DEFAULT sends no events, so take an incremental snapshot after it.",
                    &[],
                ),
            ),
        ];
        all.into_iter()
            .filter_map(|(applies, advice)| applies.then_some(advice))
            .collect()
    }
}
