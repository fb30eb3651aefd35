//! Compiles a schema and the requested fields into a [`Plan`], in time and space bounded by the
//! size of the schema.

use std::collections::HashMap;
use std::sync::Arc;

use smallvec::smallvec;

use super::bounds::Bound;
use super::plan::{FieldOrigin, Plan, SlotOutcome, Step, ValueKind};
use super::schema::{RecordField, Schema, Type, TypeId};
use crate::value::{Logical, Shape};

/// Nested records are inlined, which saves a call each. These limits keep a schema that reuses its
/// types from growing exponentially, or the compiler from recursing deeply.
const MAX_INLINED_FIELDS: usize = 20_000;
const MAX_INLINED_DEPTH: usize = 24;

impl Plan {
    /// Each path is the steps of a dotted name, and its position in `paths` is its slot.
    pub fn compile(schema: &Arc<Schema>, paths: &[Vec<String>]) -> Self {
        Self::build(schema, paths, false)
    }

    /// Compiles a plan that also records whether any value is out of range for its logical type.
    pub(crate) fn compile_with_bounds(schema: &Arc<Schema>, paths: &[Vec<String>]) -> Self {
        Self::build(schema, paths, true)
    }

    fn build(schema: &Arc<Schema>, paths: &[Vec<String>], checks_bounds: bool) -> Self {
        let mut compiler = Compiler {
            schema,
            paths,
            checks_bounds,
            plan: Self {
                schema: Arc::clone(schema),
                steps: Vec::new(),
                origins: Vec::new(),
                routines: smallvec![0..0],
                unions: Vec::new(),
                outcomes: Vec::new(),
                slots: paths.len(),
                column_types: paths
                    .iter()
                    .map(|steps| schema.column_type(steps))
                    .collect(),
            },
            routine_indexes: HashMap::new(),
            queue: Vec::new(),
            inlining: Vec::new(),
            inlined_fields: 0,
        };
        let requested = RequestedSlots {
            slots: (0..paths.len()).collect(),
            depth: 0,
        };
        let mut root = RoutineDraft::default();
        compiler.value(&mut root, schema.root(), &requested);
        compiler.finish_routine(0, root);
        while let Some((index, pending)) = compiler.queue.pop() {
            let draft = compiler.write(&pending);
            compiler.finish_routine(index, draft);
        }
        compiler.plan
    }
}

/// The slots whose first `depth` steps lead to the current value.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct RequestedSlots {
    slots: Vec<usize>,
    depth: usize,
}

/// A routine that has an index, and whose steps are compiled later.
#[derive(Clone, PartialEq, Eq, Hash)]
enum PendingRoutine {
    Fields {
        record: TypeId,
        requested: RequestedSlots,
    },
    Branch {
        union: TypeId,
        branch: TypeId,
        requested: RequestedSlots,
    },
    Item(TypeId),
    Entry(TypeId),
}

#[derive(Default)]
struct RoutineDraft {
    steps: Vec<Step>,
    origins: Vec<FieldOrigin>,
    origin: FieldOrigin,
    /// Steps before this one may be jumped over, so no later step may be fused with them.
    sealed: usize,
}

impl RoutineDraft {
    /// Adds a step, or merges it into the previous step if both skip the same kind of value.
    fn push(&mut self, step: Step) {
        if let (Step::Fixed(more), [.., Step::Fixed(size)])
        | (Step::Sized(more), [.., Step::Sized(size)]) = (step, &mut self.steps[self.sealed..])
            && let Some(sum) = size.checked_add(more)
        {
            *size = sum;
            return;
        }
        self.steps.push(step);
        self.origins.push(self.origin);
    }
}

struct Compiler<'a> {
    schema: &'a Schema,
    paths: &'a [Vec<String>],
    checks_bounds: bool,
    plan: Plan,
    routine_indexes: HashMap<PendingRoutine, u32>,
    queue: Vec<(usize, PendingRoutine)>,
    inlining: Vec<TypeId>,
    inlined_fields: usize,
}

impl Compiler<'_> {
    fn routine(&mut self, pending: PendingRoutine) -> u32 {
        *self
            .routine_indexes
            .entry(pending)
            .or_insert_with_key(|pending| {
                let index = self.plan.routines.len();
                self.plan.routines.push(0..0);
                self.queue.push((index, pending.clone()));
                index as u32
            })
    }

    fn write(&mut self, pending: &PendingRoutine) -> RoutineDraft {
        let mut draft = RoutineDraft::default();
        match pending {
            PendingRoutine::Fields { record, requested } => {
                self.fields(&mut draft, *record, requested)
            }
            PendingRoutine::Branch {
                union,
                branch,
                requested,
            } => self.branch(&mut draft, *union, *branch, requested),
            PendingRoutine::Item(item) => {
                if let Some(branch) = self.schema.null_branch(*item) {
                    draft.push(Step::NullItem(branch as u32));
                }
                self.value(&mut draft, *item, &RequestedSlots::default());
            }
            PendingRoutine::Entry(value) => {
                draft.push(Step::Sized(1));
                self.value(&mut draft, *value, &RequestedSlots::default());
            }
        }
        draft
    }

    fn finish_routine(&mut self, routine: usize, draft: RoutineDraft) {
        let start = self.plan.steps.len() as u32;
        self.plan.steps.extend(draft.steps);
        self.plan.origins.extend(draft.origins);
        self.plan.routines[routine] = start..self.plan.steps.len() as u32;
    }

    fn mark(&mut self, draft: &mut RoutineDraft, slot: usize, outcome: SlotOutcome) {
        draft.push(Step::Mark {
            slot: slot as u32,
            outcome: self.plan.outcomes.len() as u32,
        });
        self.plan.outcomes.push((slot, outcome));
    }

    fn value(&mut self, draft: &mut RoutineDraft, id: TypeId, requested: &RequestedSlots) {
        let Type::Union(branches) = &self.schema[id] else {
            return self.non_union(
                draft,
                id,
                self.schema[id].logical(),
                Shape::Plain,
                requested,
            );
        };
        if let Some(null) = self.null_of_optional(branches) {
            // The marks for null come first, and remain unless the other branch overwrites them.
            self.branch(draft, id, branches[null], requested);
            let at = draft.steps.len();
            let null = null as u8;
            draft.push(Step::Optional { null, steps: 0 });
            self.branch(draft, id, branches[usize::from(1 - null)], requested);
            draft.sealed = draft.steps.len();
            draft.steps[at] = Step::Optional {
                null,
                steps: (draft.sealed - at - 1) as u32,
            };
        } else {
            let pending = |&branch| PendingRoutine::Branch {
                union: id,
                branch,
                requested: requested.clone(),
            };
            let routines = branches
                .iter()
                .map(|branch| self.routine(pending(branch)))
                .collect();
            draft.push(Step::Union(self.plan.unions.len() as u32));
            self.plan.unions.push(routines);
        }
    }

    /// The position of null in a union of it and one other type.
    fn null_of_optional(&self, branches: &[TypeId]) -> Option<usize> {
        let pair = <&[TypeId; 2]>::try_from(branches).ok()?;
        pair.iter()
            .position(|&branch| matches!(self.schema[branch], Type::Null))
    }

    fn branch(
        &mut self,
        draft: &mut RoutineDraft,
        union: TypeId,
        branch: TypeId,
        requested: &RequestedSlots,
    ) {
        let (annotated, shape) = match &self.schema[union] {
            Type::Union(branches) if self.null_of_optional(branches).is_some() => {
                (branch, Shape::Plain)
            }
            Type::Union(branches) if branches.len() == 2 => (branches[0], Shape::Pair),
            _ => (branch, Shape::OtherUnion),
        };
        self.non_union(
            draft,
            branch,
            self.schema[annotated].logical(),
            shape,
            requested,
        );
    }

    /// A value that is not a union.
    fn non_union(
        &mut self,
        draft: &mut RoutineDraft,
        id: TypeId,
        logical: Logical,
        shape: Shape,
        requested: &RequestedSlots,
    ) {
        let kind = &self.schema[id];
        let mut deeper = RequestedSlots::default();
        for &slot in &requested.slots {
            match kind {
                _ if self.paths[slot].len() == requested.depth => {
                    self.mark(
                        draft,
                        slot,
                        SlotOutcome::Found {
                            kind: ValueKind::of(self.schema, id),
                            logical,
                            shape,
                        },
                    );
                }
                Type::Record { .. } => {
                    deeper.slots.push(slot);
                    deeper.depth = requested.depth;
                }
                Type::Null => self.mark(draft, slot, SlotOutcome::NullParent),
                _ => self.mark(draft, slot, SlotOutcome::NotARecord),
            }
        }
        self.skip(draft, id, deeper);
        if matches!(kind, Type::Record { .. }) {
            for &slot in &requested.slots {
                if self.paths[slot].len() == requested.depth {
                    draft.push(Step::End(slot as u32));
                }
            }
        }
    }

    /// Skips a value that is not a union, and marks the slots that lie `deeper` in it.
    fn skip(&mut self, draft: &mut RoutineDraft, id: TypeId, deeper: RequestedSlots) {
        if self.schema.is_zero_sized(id) && deeper.slots.is_empty() {
            return;
        }
        if self.checks_bounds
            && let Some(bound) = Bound::of(&self.schema[id])
        {
            return draft.push(Step::Bounded(bound));
        }
        let step = match &self.schema[id] {
            Type::Null | Type::Union(_) => return,
            Type::Boolean => Step::Fixed(1),
            Type::Int(_) => Step::Int,
            Type::Long(_) => Step::Long,
            Type::Float => Step::Fixed(4),
            Type::Double => Step::Fixed(8),
            Type::String | Type::Bytes(_) => Step::Sized(1),
            Type::Fixed { size, .. } => Step::Fixed(*size as u32),
            Type::Enum { symbols, .. } => Step::Enum {
                symbols: symbols.len() as u32,
            },
            Type::Array(item) => Step::Blocks(self.routine(PendingRoutine::Item(*item))),
            Type::Map(value) => Step::Blocks(self.routine(PendingRoutine::Entry(*value))),
            Type::Record { .. } if self.may_inline(id) => return self.fields(draft, id, &deeper),
            Type::Record { .. } => Step::Call(self.routine(PendingRoutine::Fields {
                record: id,
                requested: deeper,
            })),
        };
        draft.push(step);
    }

    fn may_inline(&self, record: TypeId) -> bool {
        self.inlined_fields < MAX_INLINED_FIELDS
            && self.inlining.len() < MAX_INLINED_DEPTH
            && !self.inlining.contains(&record)
    }

    fn fields(&mut self, draft: &mut RoutineDraft, record: TypeId, requested: &RequestedSlots) {
        let Type::Record { fields, .. } = &self.schema[record] else {
            return;
        };
        let paths = self.paths;
        let leads_to =
            |slot: usize, field: &RecordField| paths[slot][requested.depth] == field.name;
        for &slot in &requested.slots {
            if !fields.iter().any(|field| leads_to(slot, field)) {
                self.mark(
                    draft,
                    slot,
                    SlotOutcome::Absent {
                        depth: requested.depth,
                    },
                );
            }
        }
        self.inlined_fields += fields.len();
        self.inlining.push(record);
        for (number, field) in fields.iter().enumerate() {
            let slots: Vec<_> = requested
                .slots
                .iter()
                .copied()
                .filter(|&slot| leads_to(slot, field))
                .collect();
            let depth = if slots.is_empty() {
                0
            } else {
                requested.depth + 1
            };
            draft.origin = Some((record, number));
            self.value(draft, field.type_id, &RequestedSlots { slots, depth });
        }
        self.inlining.pop();
    }
}
