//! The paths that Flink's table factory sets up for a DATE or TIMESTAMP partition column.

use crate::hudi::keygen::partition_path::PartitionPath;
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::{Options, tidy_list};
use crate::hudi::options::names::{
    CLASS, KEY_FIELDS, OUTPUT_FORMAT, OUTPUT_ZONE, PATH_FIELDS, SCALAR_UNIT, TIMESTAMP_TYPE,
    old_name,
};
use crate::hudi::options::setup::Setup;
use crate::hudi::options::slots::FieldSlots;
use crate::value::{ColumnType, Logical};

pub(crate) const PARTITION_FORMAT: &str = "write.partition.format";

/// The paths that the factory sets up for a partition column of a date or a time.
pub(crate) struct FactoryPaths {
    pub for_date: PartitionPath,
    pub for_timestamp: PartitionPath,
    pub has_format: bool,
}

impl FactoryPaths {
    /// `None` unless the factory may replace the configured path, `stated`, with one of its own.
    pub(crate) fn new(
        stated: &PartitionPath,
        setup: &mut Setup<'_>,
    ) -> Result<Option<Self>, String> {
        if !setup.mode.is_flink() {
            return Ok(None);
        }
        let format = setup.options.get(PARTITION_FORMAT);
        if !factory_may_choose(setup) {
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
                slots: FieldSlots::default(),
                warnings: Vec::new(),
                ..*setup
            };
            let reword = |message: String| message.replace(OUTPUT_FORMAT, PARTITION_FORMAT);
            let mut path =
                PartitionPath::new(KeyGeneratorType::Timestamp, &mut own).map_err(reword)?;
            path.segments[0].slot.index = stated.segments[0].slot.index;
            for warning in own.warnings {
                setup.warn(reword(warning));
            }
            Ok::<_, String>(path)
        };
        Ok(Some(Self {
            for_date: path("SCALAR", Some("days"), "yyyyMMdd")?,
            for_timestamp: path("EPOCHMILLISECONDS", None, "yyyyMMddHH")?,
            has_format: format.is_some(),
        }))
    }

    pub(super) fn path_for(&self, column: ColumnType) -> Option<&PartitionPath> {
        match column {
            ColumnType::Plain(Logical::Date) => Some(&self.for_date),
            ColumnType::Plain(Logical::TimestampMillis) => Some(&self.for_timestamp),
            _ => None,
        }
    }
}

/// Whether the factory looks at the type of the partition column.
fn factory_may_choose(setup: &Setup<'_>) -> bool {
    let count = |option| tidy_list(setup.options.get(option).unwrap_or_default()).len();
    setup.options.get(CLASS).is_none() && count(KEY_FIELDS) <= 1 && count(PATH_FIELDS) == 1
}
