//! Compiles a schema and the wanted fields into a [`Plan`], in time and space that the schema's
//! size bounds.

use std::collections::HashMap;
use std::sync::Arc;

use smallvec::smallvec;

use super::plan::{Kind, Origin, Outcome, Plan, Step};
use super::schema::{RecordField, Schema, Type, TypeId};
use crate::value::{Logical, Shape};

/// Nested records are written out in place, which saves a call each. These limits keep a schema
/// that reuses its types from growing exponentially, or the compiler from recursing deeply.
const MAX_INLINED_FIELDS: usize = 20_000;
const MAX_INLINED_DEPTH: usize = 24;

impl Plan {
    /// Each path is the steps of a dotted name, and its position in `paths` is its slot.
    pub fn compile(schema: &Arc<Schema>, paths: &[Vec<String>]) -> Self {
        let mut compiler = Compiler {
            schema,
            paths,
            plan: Self {
                schema: Arc::clone(schema),
                steps: Vec::new(),
                origins: Vec::new(),
                routines: smallvec![0..0],
                unions: Vec::new(),
                outcomes: Vec::new(),
                slots: paths.len(),
                column_types: (paths.iter().map(|steps| schema.column_type(steps))).collect(),
            },
            known: HashMap::new(),
            queue: Vec::new(),
            inlining: Vec::new(),
            inlined_fields: 0,
        };
        let wanted = Wanted {
            slots: (0..paths.len()).collect(),
            depth: 0,
        };
        let mut root = Draft::default();
        compiler.value(&mut root, schema.root(), &wanted);
        compiler.place(0, root);
        while let Some((index, job)) = compiler.queue.pop() {
            let draft = compiler.write(&job);
            compiler.place(index, draft);
        }
        compiler.plan
    }
}

/// The slots whose first `depth` steps lead to the value in hand.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Wanted {
    slots: Vec<usize>,
    depth: usize,
}

/// A routine that has a number but is written later.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Job {
    Fields {
        record: TypeId,
        wanted: Wanted,
    },
    Branch {
        union: TypeId,
        branch: TypeId,
        wanted: Wanted,
    },
    Item(TypeId),
    Entry(TypeId),
}

#[derive(Default)]
struct Draft {
    steps: Vec<Step>,
    origins: Vec<Origin>,
    origin: Origin,
    /// Steps before this one may be jumped over, so no later step may be fused with them.
    sealed: usize,
}

impl Draft {
    /// Adds a step, or fuses it with a like one before it.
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
    plan: Plan,
    known: HashMap<Job, u32>,
    queue: Vec<(usize, Job)>,
    inlining: Vec<TypeId>,
    inlined_fields: usize,
}

impl Compiler<'_> {
    fn routine(&mut self, job: Job) -> u32 {
        *self.known.entry(job).or_insert_with_key(|job| {
            let index = self.plan.routines.len();
            self.plan.routines.push(0..0);
            self.queue.push((index, job.clone()));
            index as u32
        })
    }

    fn write(&mut self, job: &Job) -> Draft {
        let mut draft = Draft::default();
        match job {
            Job::Fields { record, wanted } => self.fields(&mut draft, *record, wanted),
            Job::Branch {
                union,
                branch,
                wanted,
            } => self.branch(&mut draft, *union, *branch, wanted),
            Job::Item(item) => {
                if let Some(branch) = self.schema.null_branch(*item) {
                    draft.push(Step::NullItem(branch as u32));
                }
                self.value(&mut draft, *item, &Wanted::default());
            }
            Job::Entry(value) => {
                draft.push(Step::Sized(1));
                self.value(&mut draft, *value, &Wanted::default());
            }
        }
        draft
    }

    fn place(&mut self, routine: usize, draft: Draft) {
        let start = self.plan.steps.len() as u32;
        self.plan.steps.extend(draft.steps);
        self.plan.origins.extend(draft.origins);
        self.plan.routines[routine] = start..self.plan.steps.len() as u32;
    }

    fn mark(&mut self, draft: &mut Draft, slot: usize, outcome: Outcome) {
        draft.push(Step::Mark {
            slot: slot as u32,
            outcome: self.plan.outcomes.len() as u32,
        });
        self.plan.outcomes.push((slot, outcome));
    }

    fn value(&mut self, draft: &mut Draft, id: TypeId, wanted: &Wanted) {
        let Type::Union(branches) = &self.schema[id] else {
            return self.single(draft, id, self.schema[id].logical(), Shape::Plain, wanted);
        };
        if let Some(null) = self.null_of_optional(branches) {
            // The null's marks come first, and stand unless the other branch overwrites them.
            self.branch(draft, id, branches[null], wanted);
            let at = draft.steps.len();
            let null = null as u8;
            draft.push(Step::Optional { null, steps: 0 });
            self.branch(draft, id, branches[usize::from(1 - null)], wanted);
            draft.sealed = draft.steps.len();
            draft.steps[at] = Step::Optional {
                null,
                steps: (draft.sealed - at - 1) as u32,
            };
        } else {
            let job = |&branch| Job::Branch {
                union: id,
                branch,
                wanted: wanted.clone(),
            };
            let routines = branches
                .iter()
                .map(|branch| self.routine(job(branch)))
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

    fn branch(&mut self, draft: &mut Draft, union: TypeId, branch: TypeId, wanted: &Wanted) {
        let (annotated, shape) = match &self.schema[union] {
            Type::Union(branches) if self.null_of_optional(branches).is_some() => {
                (branch, Shape::Plain)
            }
            Type::Union(branches) if branches.len() == 2 => (branches[0], Shape::Pair),
            _ => (branch, Shape::OtherUnion),
        };
        self.single(
            draft,
            branch,
            self.schema[annotated].logical(),
            shape,
            wanted,
        );
    }

    /// A value that is not a union.
    fn single(
        &mut self,
        draft: &mut Draft,
        id: TypeId,
        logical: Logical,
        shape: Shape,
        wanted: &Wanted,
    ) {
        let kind = &self.schema[id];
        let mut deeper = Wanted::default();
        for &slot in &wanted.slots {
            match kind {
                _ if self.paths[slot].len() == wanted.depth => {
                    self.mark(
                        draft,
                        slot,
                        Outcome::Found {
                            kind: Kind::of(self.schema, id),
                            logical,
                            shape,
                        },
                    );
                }
                Type::Record { .. } => {
                    deeper.slots.push(slot);
                    deeper.depth = wanted.depth;
                }
                Type::Null => self.mark(draft, slot, Outcome::NullParent),
                _ => self.mark(draft, slot, Outcome::NotARecord),
            }
        }
        self.pass_over(draft, id, deeper);
        if matches!(kind, Type::Record { .. }) {
            for &slot in &wanted.slots {
                if self.paths[slot].len() == wanted.depth {
                    draft.push(Step::End(slot as u32));
                }
            }
        }
    }

    /// The bytes of a value that is not a union, with the slots that lie `deeper` in it.
    fn pass_over(&mut self, draft: &mut Draft, id: TypeId, deeper: Wanted) {
        if self.schema.is_zero_sized(id) && deeper.slots.is_empty() {
            return;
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
            Type::Array(item) => Step::Blocks(self.routine(Job::Item(*item))),
            Type::Map(value) => Step::Blocks(self.routine(Job::Entry(*value))),
            Type::Record { .. } if self.may_inline(id) => return self.fields(draft, id, &deeper),
            Type::Record { .. } => Step::Call(self.routine(Job::Fields {
                record: id,
                wanted: deeper,
            })),
        };
        draft.push(step);
    }

    fn may_inline(&self, record: TypeId) -> bool {
        self.inlined_fields < MAX_INLINED_FIELDS
            && self.inlining.len() < MAX_INLINED_DEPTH
            && !self.inlining.contains(&record)
    }

    fn fields(&mut self, draft: &mut Draft, record: TypeId, wanted: &Wanted) {
        let Type::Record { fields, .. } = &self.schema[record] else {
            return;
        };
        let paths = self.paths;
        let leads_to = |slot: usize, field: &RecordField| paths[slot][wanted.depth] == field.name;
        for &slot in &wanted.slots {
            if !fields.iter().any(|field| leads_to(slot, field)) {
                self.mark(
                    draft,
                    slot,
                    Outcome::Absent {
                        depth: wanted.depth,
                    },
                );
            }
        }
        self.inlined_fields += fields.len();
        self.inlining.push(record);
        for (number, field) in fields.iter().enumerate() {
            let slots: Vec<_> = wanted
                .slots
                .iter()
                .copied()
                .filter(|&slot| leads_to(slot, field))
                .collect();
            let depth = if slots.is_empty() {
                0
            } else {
                wanted.depth + 1
            };
            draft.origin = Some((record, number));
            self.value(draft, field.type_id, &Wanted { slots, depth });
        }
        self.inlining.pop();
    }
}
