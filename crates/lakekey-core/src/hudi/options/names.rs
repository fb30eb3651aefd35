//! The names of Hudi's options.

macro_rules! names {
    ($($constant:ident = $name:literal;)*) => {
        $(pub(crate) const $constant: &str = $name;)*
        pub(crate) const NAMES: &[&str] = &[$($name),*];
    };
}

// The options of the key generators and the bucket index.
names! {
    KEY_FIELDS = "hoodie.datasource.write.recordkey.field";
    PATH_FIELDS = "hoodie.datasource.write.partitionpath.field";
    CLASS = "hoodie.datasource.write.keygenerator.class";
    TYPE = "hoodie.datasource.write.keygenerator.type";
    HIVE_STYLE = "hoodie.datasource.write.hive_style_partitioning";
    URL_ENCODE = "hoodie.datasource.write.partitionpath.urlencode";
    SLASH_DATES = "hoodie.datasource.write.slash.separated.date.partitioning";
    LOGICAL_TIMESTAMPS = "hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled";
    NEW_ENCODING = "hoodie.write.complex.keygen.new.encoding";
    WRITE_TABLE_VERSION = "hoodie.write.table.version";
    TIMESTAMP_TYPE = "hoodie.keygen.timebased.timestamp.type";
    SCALAR_UNIT = "hoodie.keygen.timebased.timestamp.scalar.time.unit";
    INPUT_FORMAT = "hoodie.keygen.timebased.input.dateformat";
    INPUT_DELIMITER = "hoodie.keygen.timebased.input.dateformat.list.delimiter.regex";
    OUTPUT_FORMAT = "hoodie.keygen.timebased.output.dateformat";
    ZONE = "hoodie.keygen.timebased.timezone";
    INPUT_ZONE = "hoodie.keygen.timebased.input.timezone";
    OUTPUT_ZONE = "hoodie.keygen.timebased.output.timezone";
    PARSER_CLASS = "hoodie.keygen.datetime.parser.class";
    INDEX_TYPE = "hoodie.index.type";
    BUCKET_ENGINE = "hoodie.index.bucket.engine";
    BUCKET_COUNT = "hoodie.bucket.index.num.buckets";
    HASH_FIELDS = "hoodie.bucket.index.hash.field";
    BUCKET_RULES = "hoodie.bucket.index.partition.expressions";
    BUCKET_RULE_TYPE = "hoodie.bucket.index.partition.rule.type";
}

const PREFIX: &str = "hoodie.keygen.";
const OLD_PREFIX: &str = "hoodie.deltastreamer.keygen.";

// Other options that several modules read. Their spelling is not checked.
pub const PRECOMBINE: &str = "hoodie.datasource.write.precombine.field";
pub const PAYLOAD: &str = "hoodie.datasource.write.payload.class";
pub const OPERATION: &str = "hoodie.datasource.write.operation";
pub const TABLE_TYPE: &str = "hoodie.datasource.write.table.type";
pub const TABLE_NAME: &str = "hoodie.table.name";
pub(crate) const TABLE_NAMES: &[&str] = &[TABLE_NAME, "hoodie.datasource.write.table.name"];
pub(crate) const FLINK_INDEX_TYPE: &str = "index.type";
/// Takes precedence over [`INDEX_TYPE`].
pub(crate) const INDEX_CLASS: &str = "hoodie.index.class";

pub(crate) fn old_name(name: &str) -> Option<String> {
    Some(format!("{OLD_PREFIX}{}", name.strip_prefix(PREFIX)?))
}

/// Every option that affects keys, under its current and its deprecated name.
pub(crate) fn known_names() -> impl Iterator<Item = String> {
    NAMES
        .iter()
        .flat_map(|&name| [Some(name.to_owned()), old_name(name)])
        .flatten()
}
