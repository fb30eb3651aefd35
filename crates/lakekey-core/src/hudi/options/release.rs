//! Every way in which Hudi's releases differ about keys, paths and buckets.

use crate::convert::Converter;

/// The key of the Complex generator with a single key field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SingleFieldKey {
    /// `id:1`
    Named,
    /// `1`
    Bare,
    /// `id:1`, unless the "new encoding" flag is on and the table version is below 9.
    ByFlag,
}

/// How a composite key treats a field that is absent or under a null parent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AbsentKeyField {
    AsNull,
    Throws,
}

/// How the bucket index gets the values back out of a record key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyParsing {
    Split,
    Scan,
}

/// What the option for slash-separated dates does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SlashDates {
    Ignored,
    Always,
    /// Replaces dashes, except in values where that would give an empty, `.` or `..` level.
    Guarded,
}

#[derive(Debug)]
pub(crate) struct Release {
    pub name: &'static str,
    /// The newest table version that it writes.
    pub table_version: u32,
    pub single_field_key: SingleFieldKey,
    /// Whether it reads a union of two types, neither of them null.
    pub reads_two_type_unions: bool,
    pub absent: AbsentKeyField,
    /// Whether it infers the Custom generator from `field:type`.
    pub infers_custom: bool,
    /// Whether the Custom generator accepts a list of partition fields that is only commas.
    pub only_commas: bool,
    /// Whether it supports `EPOCHMICROSECONDS`.
    pub microseconds: bool,
    pub key_parsing: KeyParsing,
    /// Whether it supports bucket counts per partition.
    pub bucket_rules: bool,
    pub slashes: SlashDates,
    /// Whether it trims the key fields, and drops blank ones, when it counts or hashes them.
    pub tidies_key_list: bool,
}

macro_rules! releases {
    ($($name:literal $version:literal $one:ident $pairs:literal $absent:ident $infers:literal
       $commas:literal $micros:literal $parsing:ident $rules:literal $slashes:ident $tidies:literal;)*) => {
        &[$(Release {
            name: $name,
            table_version: $version,
            single_field_key: SingleFieldKey::$one,
            reads_two_type_unions: $pairs,
            absent: AbsentKeyField::$absent,
            infers_custom: $infers,
            only_commas: $commas,
            microseconds: $micros,
            key_parsing: KeyParsing::$parsing,
            bucket_rules: $rules,
            slashes: SlashDates::$slashes,
            tidies_key_list: $tidies,
        }),*]
    };
}

pub(crate) const RELEASES: &[Release] = releases! {
    //       table  one-field  reads  absent  infers  only    micro-   key      bucket  slashes  tidies
    //       vers.  key        pairs  field   Custom  commas  seconds  parsing  rules            key list
    "0.14.0" 6      Named      true   AsNull  false   false   false    Split    false   Ignored  false;
    "0.14.1" 6      Bare       false  AsNull  false   true    false    Split    false   Ignored  false;
    "0.15.0" 6      Bare       false  AsNull  false   true    false    Split    false   Ignored  false;
    "1.0.0"  8      Bare       false  Throws  true    true    true     Scan     false   Ignored  false;
    "1.0.1"  8      Bare       false  Throws  true    true    true     Scan     false   Ignored  false;
    "1.0.2"  8      Bare       false  Throws  true    true    true     Scan     false   Ignored  false;
    "1.1.1"  9      ByFlag     false  Throws  true    true    true     Scan     true    Ignored  false;
    "1.1.2"  9      ByFlag     false  Throws  true    true    true     Scan     true    Ignored  false;
    "1.2.0"  9      ByFlag     false  Throws  true    true    true     Scan     true    Always   false;
    "1.2.1"  9      ByFlag     false  Throws  true    true    true     Scan     true    Guarded  true;
};

impl Release {
    /// The rules for `version`. An unlisted version gets the nearest release's rules, and a
    /// warning.
    pub(crate) fn nearest(version: &str) -> Result<(&'static Self, Option<String>), String> {
        if let Some(release) = RELEASES.iter().find(|release| release.name == version) {
            return Ok((release, None));
        }
        let known = RELEASES
            .iter()
            .filter_map(|release| Some((release, numbers(release.name)?)));
        let known: Vec<_> = known.collect();
        let nearest = numbers(version)
            .filter(|wanted| (known[0].1..=known[known.len() - 1].1).contains(wanted))
            .and_then(|wanted| {
                // A minor release weighs more than any patch, and a major more than any minor.
                let place = |numbers: [u32; 3]| {
                    numbers
                        .iter()
                        .fold(0, |n, &part| n << 40 | u128::from(part))
                };
                let same_line = |own: [u32; 3]| (own[0] != wanted[0], own[1] != wanted[1]);
                known
                    .iter()
                    .min_by_key(|(_, own)| (same_line(*own), place(*own).abs_diff(place(wanted))))
            });
        let Some(&(release, _)) = nearest else {
            let names: Vec<_> = RELEASES.iter().map(|release| release.name).collect();
            return Err(format!(
                "[hudi] version {version:?} is not a Hudi release that lakekey knows. Keys differ \
                 between releases, so give the writer's: {}",
                names.join(", ")
            ));
        };
        let warning = format!(
            "lakekey has not been checked against Hudi {version}, and takes the rules of {}; \
             compare some keys with those in the table, above all a Complex key of one field",
            release.name
        );
        Ok((release, Some(warning)))
    }

    /// The rule for `version`, which may be a later patch of this release. The flag of 1.1 was
    /// backported to 0.14.2, 0.15.1 and 1.0.3.
    pub(crate) fn single_field_key_in(&self, version: &str) -> SingleFieldKey {
        let is_later_patch = numbers(version)
            .zip(numbers(self.name))
            .is_some_and(|(wanted, own)| wanted[..2] == own[..2] && wanted > own);
        match self.single_field_key {
            SingleFieldKey::Bare if is_later_patch => SingleFieldKey::ByFlag,
            rule => rule,
        }
    }

    /// The longest safe HFile key, in bytes. In 1.1, the HFile writer and reader disagree on the
    /// length of a longer key.
    pub(crate) fn longest_hfile_key(&self) -> Option<usize> {
        self.name.starts_with("1.1.").then_some(125)
    }

    /// Whether Spark's writer compares ordering values across commits unless told otherwise.
    pub(crate) fn merges_by_event_time(&self) -> bool {
        self.table_version >= 8
    }

    /// Whether a merge by commit time accepts a null ordering value.
    pub(crate) fn overwrites_without_ordering(&self) -> bool {
        self.table_version >= 9
    }

    /// Whether it can write Spark's timestamps without a zone.
    pub(crate) fn takes_local_timestamps(&self) -> bool {
        self.table_version >= 9
    }

    pub(crate) fn json_converter(&self) -> Converter {
        match self.name {
            _ if self.table_version < 8 => Converter::HudiUntyped,
            "1.0.0" | "1.0.1" => Converter::HudiTyped,
            _ => Converter::HudiExact,
        }
    }

    pub(super) fn orders_by_several_fields(&self) -> bool {
        self.table_version >= 9
    }

    /// Whether it has the two record-level indexes. The release that added them removed the HBase
    /// index.
    pub(super) fn has_record_level_indexes(&self) -> bool {
        self.table_version >= 9
    }

    /// Whether it reads both of Parquet's list structures, and not only the one that it writes.
    pub(crate) fn reads_both_lists(&self) -> bool {
        self.table_version >= 9
    }

    /// Whether its writer merges through the reader of file groups.
    pub(crate) fn merges_through_reader(&self) -> bool {
        self.table_version >= 9
    }

    pub(crate) fn has_merge_modes(&self) -> bool {
        self.table_version >= 8
    }

    /// Whether a dotted name can lead through a union that Spark has turned into a struct.
    pub(crate) fn reads_under_spark_unions(&self) -> bool {
        self.name.starts_with("1.2.")
    }

    /// Whether Flink's upsert is known to convert rows to Avro. That may not hold from 1.1 on.
    pub(crate) fn flink_upserts_by_avro(&self) -> bool {
        self.table_version < 9
    }

    /// The name of the first release for which `able` is true.
    pub(crate) fn first(able: impl Fn(&Self) -> bool) -> &'static str {
        RELEASES
            .iter()
            .find(|release| able(release))
            .map_or("", |release| release.name)
    }
}

/// Major, minor and patch, without a vendor's suffix such as `-amzn-1`.
fn numbers(version: &str) -> Option<[u32; 3]> {
    let mut parts = version.split('-').next()?.split('.').map(str::parse);
    let numbers = [
        parts.next()?.ok()?,
        parts.next()?.ok()?,
        parts.next().unwrap_or(Ok(0)).ok()?,
    ];
    parts.next().is_none().then_some(numbers)
}
