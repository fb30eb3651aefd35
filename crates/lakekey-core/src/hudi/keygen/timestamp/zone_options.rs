//! Reads the options for the input and output time zones.

use crate::hudi::options::jvm_zone::resolve_zone;
use crate::hudi::options::names::{INPUT_ZONE, OUTPUT_ZONE, ZONE};
use crate::hudi::options::setup::Setup;
use crate::java::text;
use crate::java::zone::Zone;

impl Setup<'_> {
    /// The input and output zones. `timezone` replaces both, even when it is blank.
    pub(crate) fn zones(&mut self) -> Result<(Option<Zone>, Option<Zone>), String> {
        let Some(shared) = self.options.get(ZONE) else {
            return Ok((self.zone(INPUT_ZONE)?, self.zone(OUTPUT_ZONE)?));
        };
        for option in [INPUT_ZONE, OUTPUT_ZONE] {
            if self.options.get(option).is_some_and(|id| id != shared) {
                self.warn(format!("Hudi ignores {option}, because {ZONE} is set"));
            }
        }
        let zone = self.zone(ZONE)?;
        Ok((zone.clone(), zone))
    }

    fn zone(&mut self, option: &str) -> Result<Option<Zone>, String> {
        let Some(id) = self
            .options
            .get(option)
            .filter(|id| !text::trim(id).is_empty())
        else {
            return Ok(None);
        };
        let zone = resolve_zone(option, id)?;
        if let Some(region) = Zone::short_id_meaning(id) {
            self.warn(format!("{option} is {id:?}, which Hudi reads as {region}, with any daylight saving that has"));
        }
        if id.starts_with("Etc/GMT") && zone.offset_ms(0) != 0 {
            let offset = Zone::fixed(zone.offset_ms(0)).id();
            self.warn(format!(
                "{option} is {id:?}, which is the offset {offset}: the sign in such ids is reversed"
            ));
        }
        self.warn_of_changed_rules(&zone);
        Ok(Some(zone))
    }
}
