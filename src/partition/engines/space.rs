//! The search space as tables. A plan is a variant, and one option from each of four axes: the
//! groups, the field (with the batch and the kernel), the input channels and the output channels.

use std::cell::{Cell, OnceCell};
use std::ops::{ControlFlow, Index, IndexMut};

use crate::partition::bound;
use crate::partition::model::cost::{FieldShare, FieldSplit, Share, Tile, Variant};
use crate::partition::model::goal::{Figures, Objective};
use crate::partition::model::plan::Plan;
use crate::partition::model::splits::Splits;
use crate::partition::model::stages::Stages;
use crate::partition::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Axis {
    Groups,
    Field,
    Input,
    Output,
}

impl Axis {
    pub(super) const ALL: [Self; 4] = [Self::Groups, Self::Field, Self::Input, Self::Output];
}

/// A plan, as the index of a [`Table`] and the index of an option on each [`Axis`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub(super) table: usize,
    pub(super) options: [usize; 4],
}

impl Index<Axis> for Choice {
    type Output = usize;

    fn index(&self, axis: Axis) -> &usize {
        &self.options[axis as usize]
    }
}

impl IndexMut<Axis> for Choice {
    fn index_mut(&mut self, axis: Axis) -> &mut usize {
        &mut self.options[axis as usize]
    }
}

/// One variant's options. Each axis has at least one, and is in ascending order of tiles.
pub(super) struct Table {
    pub(super) variant: Variant,
    pub(super) groups: Vec<Share>,
    pub(super) inputs: Vec<Share>,
    pub(super) outputs: Vec<Share>,
    /// The formula bound on all of its plans .
    pub(super) bound: Figures,
    splits: Splits,
    /// Listed when first needed, since the bound rules out many variants.
    fields: OnceCell<Vec<(FieldShare, FieldSplit)>>,
}

impl Table {
    fn new(variant: Variant, splits: Splits, limits: Figures) -> Self {
        let (groups, inputs, outputs) = (splits.groups.clone(), splits.input.clone(), splits.output.clone());
        Self {
            bound: bound::of_variant(&variant, limits),
            variant,
            groups,
            inputs,
            outputs,
            splits,
            fields: OnceCell::new(),
        }
    }

    pub(super) fn fields(&self) -> &[(FieldShare, FieldSplit)] {
        self.fields.get_or_init(|| {
            let mut fields = Vec::new();
            _ = self.splits.visit_field_splits(|split| {
                fields.push((self.variant.field_share(&split), split));
                ControlFlow::Continue(())
            });
            fields.sort_by_cached_key(|(share, _)| share.tiles());
            fields
        })
    }

    pub(super) fn option_count(&self, axis: Axis) -> usize {
        match axis {
            Axis::Groups => self.groups.len(),
            Axis::Field => self.fields().len(),
            Axis::Input => self.inputs.len(),
            Axis::Output => self.outputs.len(),
        }
    }

    /// The factor that an option contributes to the number of tiles.
    pub(super) fn tiles(&self, axis: Axis, option: usize) -> u64 {
        match axis {
            Axis::Groups => self.groups[option].parallel,
            Axis::Field => self.fields()[option].0.tiles(),
            Axis::Input => self.inputs[option].parallel,
            Axis::Output => self.outputs[option].parallel,
        }
    }
}

/// The options at the start of `shares` that need at most `tiles`.
pub(super) fn within_tiles(shares: &[Share], tiles: u64) -> &[Share] {
    &shares[..shares.partition_point(|share| share.parallel <= tiles)]
}

pub(super) struct Space {
    pub(super) tables: Vec<Table>,
    pub(super) tiles: u64,
    /// By depth, filled in as they are needed.
    stages: Vec<Cell<Option<Stages>>>,
}

impl Space {
    pub(super) fn new(problem: &Problem) -> Self {
        // Without a cycle limit in them, the bounds also hold for a search that lifts that limit.
        let limits = problem.goal().least(Objective::Cycles).limits;
        let table = |variant| problem.splits(&variant).ok().map(|splits| Table::new(variant, splits, limits));
        let mut tables: Vec<_> = problem.variants().into_iter().filter_map(table).collect();
        // Among plain variants the first wins a tie. The others differ so much that their order saves time.
        if !tables.iter().all(|table| table.variant.is_plain()) {
            tables.sort_by_key(|table| table.bound[problem.objective]);
        }
        let tiles = problem.target.tiles;
        Self { tables, tiles, stages: vec![Cell::new(None); tiles as usize + 1] }
    }

    pub(super) fn stages(&self, depth: u64) -> Stages {
        let known = &self.stages[depth as usize];
        known.get().unwrap_or_else(|| {
            let stages = Stages::of(depth);
            known.set(Some(stages));
            stages
        })
    }

    fn tile(&self, choice: Choice) -> Tile<'_> {
        let table = &self.tables[choice.table];
        Tile {
            groups: table.groups[choice[Axis::Groups]],
            field: &table.fields()[choice[Axis::Field]].0,
            input: table.inputs[choice[Axis::Input]],
            output: table.outputs[choice[Axis::Output]],
        }
    }

    /// `None` if the options need too many tiles together, or two loops.
    pub(super) fn figures(&self, choice: Choice) -> Option<Figures> {
        let tile = self.tile(choice);
        let is_plan = tile.count() <= self.tiles && (tile.input.serial == 1 || tile.output.serial == 1);
        is_plan.then(|| self.tables[choice.table].variant.figures(&tile, self.stages(tile.depth())))
    }

    pub(super) fn plan(&self, choice: Choice) -> Plan {
        let (table, tile) = (&self.tables[choice.table], self.tile(choice));
        let (split, rank) = (table.fields()[choice[Axis::Field]].1, table.variant.layer.field.len());
        let Variant { transform, vertex, .. } = table.variant;
        Plan {
            swap_operands: transform.is_swapped,
            expand_dims: transform.expanded_dimensions(),
            combine_conv_groups_factor: transform.combined_groups,
            method: vertex.method,
            num_amp_conv_units: vertex.conv_units,
            conv_groups_per_group: vertex.group_grain,
            in_chans_per_group: Some(vertex.in_grain),
            partial_chans_per_group: Some(vertex.out_grain),
            conv_group_split: tile.groups.parallel,
            batch_split: split.batch,
            field_split: split.field[..rank].to_vec(),
            kernel_split: split.kernel[..rank].to_vec(),
            in_chan_split: tile.input.split(),
            out_chan_split: tile.output.split(),
        }
    }
}
