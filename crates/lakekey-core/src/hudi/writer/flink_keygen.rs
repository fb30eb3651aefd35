//! The key generator that Flink's table factory selects.

use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::tidy_list;
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::{
    CLASS, HIVE_STYLE, KEY_FIELDS, NEW_ENCODING, PATH_FIELDS, SLASH_DATES, TIMESTAMP_TYPE, TYPE,
    URL_ENCODE, WRITE_TABLE_VERSION,
};
use crate::hudi::options::release::{SingleFieldKey, SlashDates};
use crate::hudi::options::setup::Setup;
use crate::java::text;

impl Setup<'_> {
    /// The generator that Flink runs. `stated` is the one that the class option names.
    pub(super) fn flink_generator_type(
        &mut self,
        stated: Option<KeyGeneratorType>,
    ) -> Result<KeyGeneratorType, String> {
        let keys = self.columns(KEY_FIELDS)?;
        let paths = self.columns(PATH_FIELDS)?;
        let by_factory = match (keys, paths) {
            (_, 0) => KeyGeneratorType::Nonpartitioned,
            (0 | 1, 1) => KeyGeneratorType::Simple,
            _ => KeyGeneratorType::Complex,
        };
        let by_avro = stated.filter(|_| paths > 0).unwrap_or(by_factory);
        let by_rows = stated
            .filter(|kind| *kind == KeyGeneratorType::Timestamp && paths == 1)
            .unwrap_or(by_factory);
        let kind = match self.mode {
            KeyGenMode::FlinkRows => by_rows,
            KeyGenMode::FlinkEither if by_rows != by_avro => return Err(uncertain(CLASS)),
            _ => by_avro,
        };
        if stated == Some(KeyGeneratorType::Custom)
            && (paths == 1 || self.mode != KeyGenMode::FlinkAvro)
        {
            return Err(format!(
                "{CLASS} is the Custom generator, but here Flink takes field:TYPE for the name of a \
                 column, and fails"
            ));
        }
        self.check_flink_choice(stated, kind)?;
        if self.mode != KeyGenMode::FlinkAvro {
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

    fn check_flink_choice(
        &mut self,
        stated: Option<KeyGeneratorType>,
        kind: KeyGeneratorType,
    ) -> Result<(), String> {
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
            (None, Some(name)) if KeyGeneratorType::from_type(name) != Some(kind) => {
                if kind == KeyGeneratorType::Simple && self.mode != KeyGenMode::FlinkRows {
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

    /// Applies the rules of `RowDataKeyGen`, and refuses options whose effect in this release is
    /// unknown.
    fn follow_row_key_gen(&mut self, kind: KeyGeneratorType, keys: usize) -> Result<(), String> {
        if kind == KeyGeneratorType::Complex && keys == 1 {
            let stated = self.options.get(WRITE_TABLE_VERSION);
            let version = stated.and_then(|version| text::trim(version).parse().ok());
            let is_flag_overruled =
                self.flag(NEW_ENCODING) && version.unwrap_or(self.release.table_version) >= 9;
            match self.single_field_key {
                SingleFieldKey::Named if self.mode == KeyGenMode::FlinkEither => {
                    return Err(uncertain(KEY_FIELDS));
                }
                SingleFieldKey::Named => self.single_field_key = SingleFieldKey::Bare,
                SingleFieldKey::ByFlag if is_flag_overruled => {
                    return Err(uncertain(NEW_ENCODING));
                }
                SingleFieldKey::Bare | SingleFieldKey::ByFlag => {}
            }
        }
        if self.release.slashes != SlashDates::Ignored && self.flag(SLASH_DATES) {
            return Err(uncertain(SLASH_DATES));
        }
        let reads_text = matches!(
            self.options.get(TIMESTAMP_TYPE),
            Some("DATE_STRING" | "MIXED")
        );
        if kind == KeyGeneratorType::Timestamp && reads_text && self.release.flink_upserts_by_avro()
        {
            return Err(uncertain(TIMESTAMP_TYPE));
        }
        Ok(())
    }
}

fn uncertain(option: &str) -> String {
    format!(
        "what Flink makes of this {option} depends on the release and on write.operation, in a way \
         that lakekey has not been able to check; see docs/how-to/writers.md"
    )
}
