//! The generator that Flink's table factory chooses.

use super::Route;
use crate::java::text;
use crate::table::hudi::Setup;
use crate::table::hudi::choice::Kind;
use crate::table::hudi::field::Wanted;
use crate::table::hudi::options::{
    CLASS, HIVE_STYLE, KEY_FIELDS, NEW_ENCODING, OUTPUT_FORMAT, OUTPUT_ZONE, Options, PATH_FIELDS,
    SCALAR_UNIT, SLASH_DATES, TIMESTAMP_TYPE, TYPE, URL_ENCODE, WRITE_TABLE_VERSION, old_name,
    tidy_list,
};
use crate::table::hudi::partition_path::PartitionPath;
use crate::table::hudi::release::{OneField, Slashes};
use crate::value::{ColumnType, Logical};

pub(in crate::table::hudi) const PARTITION_FORMAT: &str = "write.partition.format";

impl Setup<'_> {
    /// The generator that Flink runs, where the options' class is that of `stated`.
    pub(in crate::table::hudi) fn flink_kind(
        &mut self,
        stated: Option<Kind>,
    ) -> Result<Kind, String> {
        let (keys, paths) = (self.columns(KEY_FIELDS)?, self.columns(PATH_FIELDS)?);
        let by_factory = match (keys, paths) {
            (_, 0) => Kind::Nonpartitioned,
            (0 | 1, 1) => Kind::Simple,
            _ => Kind::Complex,
        };
        let by_avro = stated.filter(|_| paths > 0).unwrap_or(by_factory);
        let by_rows =
            (stated.filter(|kind| *kind == Kind::Timestamp && paths == 1)).unwrap_or(by_factory);
        let kind = match self.route {
            Route::FlinkRows => by_rows,
            Route::FlinkEither if by_rows != by_avro => return Err(uncertain(CLASS)),
            _ => by_avro,
        };
        if stated == Some(Kind::Custom) && (paths == 1 || self.route != Route::FlinkAvro) {
            return Err(format!(
                "{CLASS} is the Custom generator, but here Flink takes field:TYPE for the name of a \
                 column, and fails"
            ));
        }
        self.check_flink_choice(stated, kind)?;
        if self.route != Route::FlinkAvro {
            self.follow_row_key_gen(kind, keys)?;
        }
        Ok(kind)
    }

    /// How many columns an option names.
    fn columns(&self, option: &str) -> Result<usize, String> {
        let list = self.options.get(option).unwrap_or_default();
        let names = tidy_list(list);
        if names.join(",") != list || list.contains('.') {
            return Err(format!(
                "{option} is {list:?}, but Flink needs columns of the table itself, with nothing \
                 but a comma between two"
            ));
        }
        Ok(names.len())
    }

    fn check_flink_choice(&mut self, stated: Option<Kind>, kind: Kind) -> Result<(), String> {
        for flag in [HIVE_STYLE, URL_ENCODE] {
            let is_boolean =
                |value: &&str| text::is_true(value) || value.eq_ignore_ascii_case("false");
            if let Some(value) = self.options.get(flag).filter(|value| !is_boolean(value)) {
                return Err(format!(
                    "{flag} is {value:?}; Flink takes only true or false"
                ));
            }
        }
        match (self.options.get(CLASS), self.options.non_empty(TYPE)) {
            (Some(""), _) => {
                return Err(format!(
                    "{CLASS} is empty, which Flink takes for a choice; remove it"
                ));
            }
            (Some(_), _) if stated != Some(kind) => self.warn(format!(
                "Flink ignores {CLASS} here, and works as the {} generator does",
                kind.label()
            )),
            (Some(class), _) if !class.contains("Avro") => self.warn(format!(
                "{CLASS} is {class:?}, which Flink's jars lack; lakekey follows the class of that \
                 name with Avro in it, so give Flink that one"
            )),
            (None, Some(name)) if Kind::from_type(name) != Some(kind) => {
                if kind == Kind::Simple && self.route != Route::FlinkRows {
                    return Err(format!(
                        "{TYPE} is {name:?}, which Flink heeds for some types of column only; set \
                         {CLASS} instead, in the writer too"
                    ));
                }
                self.warn(format!(
                    "Flink ignores {TYPE} here, and works as the {} generator does",
                    kind.label()
                ));
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes on the ways of `RowDataKeyGen`, and refuses those that are not known for this release.
    fn follow_row_key_gen(&mut self, kind: Kind, keys: usize) -> Result<(), String> {
        if kind == Kind::Complex && keys == 1 {
            let stated = self.options.get(WRITE_TABLE_VERSION);
            let version = stated.and_then(|version| text::trim(version).parse().ok());
            let is_flag_overruled =
                self.flag(NEW_ENCODING) && version.unwrap_or(self.release.table_version) >= 9;
            match self.one_field {
                OneField::Named if self.route == Route::FlinkEither => {
                    return Err(uncertain(KEY_FIELDS));
                }
                OneField::Named => self.one_field = OneField::Bare,
                OneField::ByFlag if is_flag_overruled => {
                    return Err(uncertain(NEW_ENCODING));
                }
                OneField::Bare | OneField::ByFlag => {}
            }
        }
        if self.release.slashes != Slashes::Ignored && self.flag(SLASH_DATES) {
            return Err(uncertain(SLASH_DATES));
        }
        let reads_text = matches!(
            self.options.get(TIMESTAMP_TYPE),
            Some("DATE_STRING" | "MIXED")
        );
        if kind == Kind::Timestamp && reads_text && self.release.flink_upserts_by_avro() {
            return Err(uncertain(TIMESTAMP_TYPE));
        }
        Ok(())
    }

    /// Whether the factory looks at the type of the partition column.
    pub(super) fn factory_may_choose(&self) -> bool {
        let count = |option| tidy_list(self.options.get(option).unwrap_or_default()).len();
        self.options.get(CLASS).is_none() && count(KEY_FIELDS) <= 1 && count(PATH_FIELDS) == 1
    }
}

fn uncertain(option: &str) -> String {
    format!(
        "what Flink makes of this {option} depends on the release and on write.operation, in a way \
         that lakekey has not been able to check; see docs/how-to/writers.md"
    )
}

/// The paths that the factory sets up for a partition column of a date or a time.
pub(in crate::table::hudi) struct Factory {
    pub of_date: PartitionPath,
    pub of_timestamp: PartitionPath,
    pub has_format: bool,
}

impl Factory {
    /// `None` unless it may put one of them in place of `stated`.
    pub(super) fn new(
        stated: &PartitionPath,
        setup: &mut Setup<'_>,
    ) -> Result<Option<Self>, String> {
        if !setup.route.is_flink() {
            return Ok(None);
        }
        let format = setup.options.get(PARTITION_FORMAT);
        if !setup.factory_may_choose() {
            if format.is_some() {
                setup.warn(format!(
                    "Flink ignores {PARTITION_FORMAT} unless there is one key field, one partition field and no {CLASS}"
                ));
            }
            return Ok(None);
        }
        let mut path = |kind: &str, unit: Option<&str>, default: &str| {
            let mut options = setup.options.all().clone();
            for (name, value) in [
                (TIMESTAMP_TYPE, Some(kind)),
                (SCALAR_UNIT, unit),
                (OUTPUT_FORMAT, format.or(Some(default))),
                (OUTPUT_ZONE, Some("UTC")),
            ] {
                options.retain(|own, _| own != name && Some(own) != old_name(name).as_ref());
                options.extend(value.map(|value| (name.to_owned(), value.to_owned())));
            }
            let mut own = Setup {
                options: Options::new(&options),
                jvm_zone: setup.jvm_zone.clone(),
                wanted: Wanted::default(),
                warnings: Vec::new(),
                ..*setup
            };
            let reword = |message: String| message.replace(OUTPUT_FORMAT, PARTITION_FORMAT);
            let mut path = PartitionPath::new(Kind::Timestamp, &mut own).map_err(reword)?;
            path.segments[0].slot.index = stated.segments[0].slot.index;
            for warning in own.warnings {
                setup.warn(reword(warning));
            }
            Ok::<_, String>(path)
        };
        Ok(Some(Self {
            of_date: path("SCALAR", Some("days"), "yyyyMMdd")?,
            of_timestamp: path("EPOCHMILLISECONDS", None, "yyyyMMddHH")?,
            has_format: format.is_some(),
        }))
    }

    pub(super) fn path_for(&self, column: ColumnType) -> Option<&PartitionPath> {
        match column {
            ColumnType::Plain(Logical::Date) => Some(&self.of_date),
            ColumnType::Plain(Logical::TimestampMillis) => Some(&self.of_timestamp),
            _ => None,
        }
    }
}
