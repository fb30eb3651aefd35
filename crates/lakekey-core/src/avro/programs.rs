//! Lets schemas that are laid out alike share one program.
//!
//! A schema for each tenant makes thousands. With a program each, every record would find its own
//! gone from the processor's cache.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;

use super::plan::{Plan, Program};

/// More than this many would not stay in that cache, shared or not.
const MAX_PROGRAMS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

pub(crate) struct Programs(LruCache<Arc<Program>, Arc<Program>>);

impl Default for Programs {
    fn default() -> Self {
        Self(LruCache::sparse(MAX_PROGRAMS))
    }
}

impl Programs {
    /// Swaps the plan's program for an equal one that is in use, if there is one.
    pub(crate) fn share(&mut self, plan: &mut Plan) {
        let own = || plan.program.clone();
        plan.program = self.0.get_or_insert(own(), own).clone();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::avro::{Schema, Scratch};
    use crate::value::{Field, Fields, Value};

    fn plan(programs: &mut Programs, first: &str, wanted: &Json) -> Plan {
        let fields = json!([{"name": first, "type": "string"}, {"name": "id", "type": wanted}]);
        let text = json!({"type": "record", "name": first, "fields": fields}).to_string();
        let schema = Arc::new(Schema::parse(&text, &[]).unwrap());
        let mut plan = Plan::compile(&schema, &[vec!["id".into()]]);
        programs.share(&mut plan);
        plan
    }

    #[test]
    fn schemas_that_share_a_program_keep_their_own_symbols_and_field_names() {
        let mut programs = Programs::default();
        let plans = ["north", "south"].map(|name| {
            let symbols = json!({"type": "enum", "name": "E", "symbols": ["none", name]});
            (name, plan(&mut programs, name, &symbols))
        });
        assert!(Arc::ptr_eq(&plans[0].1.program, &plans[1].1.program));
        let mut scratch = Scratch::default();
        for (name, plan) in &plans {
            let row = plan.read(&[0, 2], &mut scratch).unwrap();
            assert!(matches!(row.get(0), Field::Found { value, .. } if value == Value::Enum(name)));
            let error = plan.read(&[8], &mut scratch).err().unwrap().to_string();
            assert!(error.ends_with(&format!("field {name:?}")), "{error}");
        }
    }

    #[test]
    fn types_that_take_the_same_bytes_and_give_other_keys_share_nothing() {
        let decimal = |precision, scale| json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale});
        let time = |name| json!({"type": "long", "logicalType": name});
        let plain = ["string", "bytes", "long", "float"].map(Json::from);
        let annotated = [
            decimal(9, 2),
            decimal(9, 3),
            decimal(20, 2),
            time("timestamp-millis"),
            time("timestamp-micros"),
            time("time-micros"),
            json!({"type": "fixed", "name": "F", "size": 4}),
        ];
        let mut programs = Programs::default();
        for wanted in plain.iter().chain(&annotated) {
            plan(&mut programs, "a", wanted);
        }
        assert_eq!(programs.0.len(), plain.len() + annotated.len());
    }
}
