//! Builds a table from one complete set of options.

use super::definition::{KeyGen, Table};
use super::settings::HudiSettings;
use crate::convert::{Converter, Dialect};
use crate::hudi::keygen::bucket::Buckets;
use crate::hudi::keygen::field_formatter::FieldFormatter;
use crate::hudi::keygen::partition_path::PartitionPath;
use crate::hudi::keygen::record_key::{RecordKey, SurrogateKey};
use crate::hudi::options::deletes::DeleteMarker;
use crate::hudi::options::index::read_index;
use crate::hudi::options::jvm_zone::JvmZone;
use crate::hudi::options::lookup::{Options, Properties, WriterSettings};
use crate::hudi::options::merge::Merge;
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::TABLE_NAMES;
use crate::hudi::options::pasted;
use crate::hudi::options::release::Release;
use crate::hudi::options::setup::Setup;
use crate::hudi::options::slots::FieldSlots;
use crate::hudi::writer::capabilities::WriterCapabilities;
use crate::hudi::writer::limits::LengthLimits;
use crate::hudi::writer::selection::{SelectedGenerator, select_generator};
use crate::hudi::writer::view::WriterView;
use crate::table::Index;

impl Table {
    /// Uses `options` in place of those in `settings`, and does not check them for conflicts with
    /// the table's properties.
    pub(crate) fn build(
        settings: &HudiSettings,
        options: &Properties,
        now_ms: i64,
    ) -> Result<Self, String> {
        let writer = WriterSettings {
            options,
            table: settings.table.as_ref(),
        };
        let mut setup = start_setup(settings, writer, now_ms)?;
        let release = setup.release;
        setup.check_unsupported_options()?;
        let keygen = build_keygen(settings, &mut setup)?;
        setup.check_unsupported_for_generator(match keygen {
            KeyGen::BuiltIn { kind, .. } => Some(kind),
            KeyGen::Extension(_) => None,
        })?;
        let index = read_index(&mut setup)?;
        let buckets = match index {
            Index::Bucket => Some(Buckets::new(&mut setup)?),
            _ => None,
        };
        let merge = Merge::new(writer, settings.ordering.as_deref(), release);
        merge.check(release)?;
        let storage = WriterCapabilities::new(&mut setup, writer, &merge);
        Ok(Self {
            release,
            writer: settings.writer,
            keygen,
            formatter: FieldFormatter::new(&mut setup),
            index,
            buckets,
            limits: LengthLimits::new(&setup),
            delete_markers: DeleteMarker::all(writer),
            merge,
            storage,
            json_dialect: Dialect {
                converter: match setup.mode {
                    KeyGenMode::Direct => release.json_converter(),
                    mode if mode.is_flink() => Converter::Plain,
                    _ => Converter::Spark,
                },
                zone: setup.jvm_zone.zone.clone(),
            },
            table_name: writer.get(TABLE_NAMES).map(str::to_owned),
            slots: setup.slots,
            warnings: setup.warnings,
            unconfirmed: Vec::new(),
            options: options.clone(),
        })
    }
}

fn start_setup<'a>(
    settings: &HudiSettings,
    writer: WriterSettings<'a>,
    now_ms: i64,
) -> Result<Setup<'a>, String> {
    let (release, release_warning) = Release::nearest(&settings.version)?;
    let mut warnings = Vec::from_iter(release_warning);
    warnings.extend_from_slice(&settings.file_warnings);
    warnings.extend(pasted::warnings(writer.options));
    let mut setup = Setup {
        release,
        writer: settings.writer,
        mode: KeyGenMode::new(settings.writer, writer, release)?,
        single_field_key: release.single_field_key_in(&settings.version),
        options: Options::new(writer.options),
        jvm_zone: JvmZone::new(settings.jvm_timezone.as_deref())?,
        now_ms,
        slots: FieldSlots::default(),
        warnings,
    };
    setup.warn_of_trailing_blanks();
    Ok(setup)
}

fn build_keygen(settings: &HudiSettings, setup: &mut Setup<'_>) -> Result<KeyGen, String> {
    match select_generator(setup, &settings.extensions)? {
        SelectedGenerator::BuiltIn(kind) => {
            let key = RecordKey::new(kind, settings.surrogate_key, setup)?;
            let path = Box::new(PartitionPath::new(kind, setup)?);
            let view = WriterView::new(kind, &path, setup)?;
            Ok(KeyGen::BuiltIn {
                kind,
                key,
                path,
                view,
            })
        }
        SelectedGenerator::Extension(_) if settings.surrogate_key != SurrogateKey::None => {
            Err("[hudi] surrogate_key works with Hudi's own generators only".into())
        }
        SelectedGenerator::Extension(class) => settings
            .extensions
            .create(class, setup.options.all(), &mut setup.slots)
            .map(KeyGen::Extension),
    }
}
