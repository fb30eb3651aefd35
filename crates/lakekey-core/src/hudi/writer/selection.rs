//! Selects the key generator: by class, else by type, else as Spark's factory infers it. Spark's
//! data source ignores the type, and Flink has its own rules.

use crate::hudi::keygen::extension::Extensions;
use crate::hudi::options::keygen_type::{KeyGeneratorType, unknown_class, unknown_type};
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::{CLASS, PATH_FIELDS, TYPE};
use crate::hudi::options::setup::Setup;
use crate::java::text;

pub(crate) enum SelectedGenerator<'a> {
    BuiltIn(KeyGeneratorType),
    Extension(&'a str),
}

pub(crate) fn select_generator<'a>(
    setup: &mut Setup<'a>,
    extensions: &Extensions,
) -> Result<SelectedGenerator<'a>, String> {
    let by_class = match setup.options.non_empty(CLASS) {
        Some(class) if extensions.has(class) => {
            return match setup.mode {
                KeyGenMode::Direct => Ok(SelectedGenerator::Extension(class)),
                mode => Err(format!(
                    "lakekey gives {class} each Avro record as it stands, not as it comes{}; set \
                     [hudi] writer = \"avro\", and allow for the writer in the generator",
                    mode.describe()
                )),
            };
        }
        Some(class) => {
            Some(KeyGeneratorType::from_class(class).ok_or_else(|| unknown_class(class))?)
        }
        None => None,
    };
    let kind = match (by_class, setup.options.non_empty(TYPE)) {
        _ if setup.mode.is_flink() => setup.flink_generator_type(by_class)?,
        (Some(kind), _) => kind,
        (None, Some(name)) if setup.mode.is_spark() => {
            let kind = infer(setup)?;
            if KeyGeneratorType::from_type(name) != Some(kind) {
                setup.warn(format!(
                    "Spark ignores {TYPE}, which is {name:?}, and infers the {} generator; for another, set {CLASS}",
                    kind.label()
                ));
            }
            kind
        }
        (None, Some(name)) => {
            KeyGeneratorType::from_type(name).ok_or_else(|| unknown_type(name))?
        }
        (None, None) => infer(setup)?,
    };
    Ok(SelectedGenerator::BuiltIn(kind))
}

fn infer(setup: &Setup<'_>) -> Result<KeyGeneratorType, String> {
    let Some(path) = setup.options.non_empty(PATH_FIELDS) else {
        return Ok(KeyGeneratorType::Nonpartitioned);
    };
    let entries: Vec<_> = text::split(path, ',').collect();
    if setup.release.infers_custom && entries.is_empty() {
        return Err(format!(
            "{PATH_FIELDS} is {path:?}; for a table without partitions, leave it empty"
        ));
    }
    let kind = if setup.release.infers_custom && entries[0].contains(':') {
        KeyGeneratorType::Custom
    } else if entries.len() == 1 && setup.counted_key_fields() <= 1 {
        KeyGeneratorType::Simple
    } else {
        KeyGeneratorType::Complex
    };
    Ok(kind)
}
