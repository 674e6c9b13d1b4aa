//! The `map` problems of a space's variants, in families that differ only in their room.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::space::{Space, VariantId};
use super::switches;
use crate::Error;
use crate::budget::Budget;
use crate::map::{self, Objective, Timing};
use crate::plan::model::variant::{Cut, Variant};

pub(super) struct Catalog<'a> {
    pub(super) space: &'a Space<'a>,
    unedited: FxHashMap<(usize, Cut), map::Problem>,
    /// Each by falling room.
    pub(super) families: Vec<Vec<VariantId>>,
    family_of: Vec<usize>,
    /// By distinct layer, the name of its first.
    names: Vec<&'a str>,
    may_inherit: bool,
}

impl<'a> Catalog<'a> {
    pub(super) fn new(space: &'a Space<'a>, budget: &Budget) -> Result<Self, Error> {
        let network = space.schedule.network;
        let mut names = vec![""; network.distinct_layers.len()];
        for operator in network.graph.operators.iter().rev() {
            operator.layer.into_iter().for_each(|layer| names[network.layers[layer]] = &operator.name);
        }
        let (mut unedited, mut families) = (FxHashMap::default(), IndexMap::<Variant, Vec<VariantId>>::new());
        let mut family_of = Vec::new();
        for (id, variant) in space.variants.iter().enumerate() {
            if let Entry::Vacant(entry) = unedited.entry((variant.shape, variant.cut)) {
                entry.insert(variant.unedited(network)?);
            }
            let family = families.entry(Variant { room: 0, ..variant.clone() });
            family_of.push(family.index());
            family.or_default().push(VariantId(id));
        }
        let mut families: Vec<_> = families.into_values().collect();
        for family in &mut families {
            family.sort_by_key(|id| Reverse(space.variants[id.0].room));
        }
        let may_inherit = budget.is_on(switches::LARGER_ROOM);
        Ok(Self { space, unedited, families, family_of, names, may_inherit })
    }

    pub(super) fn len(&self) -> usize {
        self.family_of.len()
    }

    pub(super) fn variant(&self, id: VariantId) -> &'a Variant {
        &self.space.variants[id.0]
    }

    pub(super) fn name(&self, id: VariantId) -> &'a str {
        self.names[self.variant(id).shape]
    }

    pub(super) fn problem(&self, id: VariantId, objective: Objective) -> map::Problem {
        let variant = self.variant(id);
        let unedited = &self.unedited[&(variant.shape, variant.cut)];
        let mut problem = variant.edit(unedited, &self.space.schedule.memories);
        problem.objective = objective;
        problem
    }

    pub(super) fn family(&self, id: VariantId) -> &[VariantId] {
        &self.families[self.family_of[id.0]]
    }

    /// Whether less room never lowers a mapping's objective. Under ZigZag's timing room decides which
    /// operand is double-buffered, in an order that ignores the stalls.
    pub(super) fn is_monotone(&self, objective: Objective) -> bool {
        let layers = &self.space.schedule.network.distinct_layers;
        matches!(objective, Objective::Energy | Objective::Roofline)
            || layers.iter().all(|layer| layer.timing == Timing::Buffered)
    }

    /// Whether a bound with more room is used for less.
    pub(super) fn inherits(&self, objective: Objective) -> bool {
        self.may_inherit && self.is_monotone(objective)
    }

    /// Whether a bound on all paths, the relaxed ones too, holds for every fusion.
    pub(super) fn paths_bound_all(&self, objective: Objective) -> bool {
        self.space.is_whole || self.is_monotone(objective)
    }
}
