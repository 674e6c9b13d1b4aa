//! The native exact search: branch and bound over the field, the input and the output channels.
//!
//! Each bound gives the open channels all the tiles that are left, and drops the costs that it
//! does not know yet. A sum of ceilings is never below the ceiling of the sum, so the trips of a
//! loop are bounded as one.

use itertools::Itertools;

use super::space::{Axis, Choice, Space, Table, within_tiles};
use super::switches;
use crate::budget::{Budget, Meter};
use crate::partition::model::cost::{
    COMPUTE_START_CYCLES, COPY_START_CYCLES, FieldShare, STAGE_START_CYCLES, Share, Tile, Variant, WORD_BYTES,
};
use crate::partition::model::goal::{Figures, Goal};
use crate::partition::model::vertex::Vertex;

/// Keeps the plans that a search is after.
pub(super) trait Collector {
    /// Whether no plan with at least these figures is wanted.
    fn rules_out(&self, least: Figures) -> bool;

    /// Takes a plan that is not ruled out.
    fn take(&mut self, choice: Choice, figures: Figures);

    /// The order in which to try branches with these bounds.
    fn goal(&self) -> &Goal;

    /// No plan on more tiles is wanted.
    fn most_tiles(&self) -> u64 {
        self.goal().limits.tiles
    }
}

/// Keeps the first of the best plans.
pub(super) struct Best {
    goal: Goal,
    pub(super) found: Option<(Choice, Figures)>,
}

impl Best {
    pub(super) fn new(goal: Goal) -> Self {
        Self { goal, found: None }
    }
}

impl Collector for Best {
    fn rules_out(&self, least: Figures) -> bool {
        !least.is_within(self.goal.limits)
            || self.found.is_some_and(|(_, best)| self.goal.rank(least) >= self.goal.rank(best))
    }

    fn take(&mut self, choice: Choice, figures: Figures) {
        self.found = Some((choice, figures));
        self.goal.limits[self.goal.objective] = figures[self.goal.objective];
    }

    fn goal(&self) -> &Goal {
        &self.goal
    }
}

/// Shows the collector every plan that it wants, and says whether the budget was enough for that.
pub(super) fn search(space: &Space, collector: &mut impl Collector, budget: &Budget) -> bool {
    let mut search = Search {
        space,
        collector,
        meter: budget.meter(),
        bounds_variants: budget.is_on(switches::VARIANT_BOUND),
        bounds_fields: budget.is_on(switches::FIELD_BOUND),
        bounds_inputs: budget.is_on(switches::INPUT_BOUND),
        is_best_first: budget.is_on(switches::BEST_FIRST),
    };
    space.tables.iter().enumerate().all(|(index, table)| search.table(index, table).is_some())
}

/// The least that the goal's objective can be: `None` if the budget ran out, `Some(None)` if no plan exists.
pub(super) fn least(space: &Space, goal: Goal, budget: &Budget) -> Option<Option<u64>> {
    let mut best = Best::new(goal);
    search(space, &mut best, budget).then(|| best.found.map(|(_, figures)| figures[goal.objective]))
}

/// A bound on the objective without any search: the least over the first level's branches.
pub(super) fn first_level_bound(space: &Space, goal: Goal) -> Option<u64> {
    let branches = space.tables.iter().flat_map(|table| {
        table.groups.iter().flat_map(move |&groups| {
            let fields = table.fields().iter().map(move |(field, _)| Branch {
                variant: &table.variant,
                groups,
                field,
            });
            fields.take_while(|branch| branch.tiles() <= space.tiles)
        })
    });
    let bounds = branches.map(|branch| branch.bound(space.tiles));
    bounds.filter(|bound| bound.is_within(goal.limits)).map(|bound| bound[goal.objective]).min()
}

struct Search<'a, C> {
    space: &'a Space,
    collector: &'a mut C,
    meter: Meter<'a>,
    bounds_variants: bool,
    bounds_fields: bool,
    bounds_inputs: bool,
    is_best_first: bool,
}

/// The groups and the field of a branch.
#[derive(Clone, Copy)]
struct Branch<'a> {
    variant: &'a Variant,
    groups: Share,
    field: &'a FieldShare,
}

impl<'a> Branch<'a> {
    fn tiles(&self) -> u64 {
        self.groups.parallel * self.field.tiles()
    }

    fn tile(&self, input: Share, output: Share) -> Tile<'a> {
        Tile { groups: self.groups, field: self.field, input, output }
    }

    /// The cycles that grow with a tile's `pairs` of grains in and out, and the `out_grains` that it clears and sends.
    fn work_cycles(&self, pairs: u64, out_grains: u64) -> u64 {
        let Self { variant, groups, field } = self;
        let (pairs, out_grains) = (groups.grains * pairs, groups.grains * out_grains);
        let Vertex { group_grain, in_grain, out_grain, .. } = variant.vertex;
        let weight_bytes = pairs * field.taps * group_grain * in_grain * out_grain * variant.element_bytes;
        let missing_bytes = weight_bytes - weight_bytes.div_ceil(field.position_tiles);
        let exchange = variant.exchange_cycles(missing_bytes + self.partial_bytes(out_grains));
        pairs * field.grain_cycles + out_grains * field.output_cycles + exchange
    }

    fn partial_bytes(&self, out_grains: u64) -> u64 {
        out_grains
            * self.field.outputs
            * self.variant.vertex.group_grain
            * self.variant.vertex.out_grain
            * self.variant.partial_bytes
    }

    /// With both kinds of channel open.
    fn bound(&self, most_tiles: u64) -> Figures {
        let spare_tiles = (most_tiles / self.tiles()).max(1);
        let (in_grains, out_grains) = (self.variant.in_grains(), self.variant.out_grains());
        let pairs = (in_grains * out_grains).div_ceil(spare_tiles);
        let (in_grains, out_grains) = (in_grains.div_ceil(spare_tiles), out_grains.div_ceil(spare_tiles));
        let temp_bytes = |input, output| self.variant.temp_bytes(&self.tile(holding(input), holding(output)));
        Figures {
            cycles: COMPUTE_START_CYCLES + self.work_cycles(pairs, out_grains),
            // A loop can bring only one kind of channel down to a single grain.
            temp_bytes: temp_bytes(in_grains, 1).min(temp_bytes(1, out_grains)),
            tiles: self.tiles(),
        }
    }

    /// With the output channels on at most `output_tiles`, and without the exchange of inputs.
    fn bound_with_input(&self, input: Share, stage_count: u64, output_tiles: u64) -> Figures {
        let out_grains = self.variant.out_grains().div_ceil(output_tiles);
        let mut trip_cycles =
            trip_start_cycles(stage_count) + self.work_cycles(input.grains * out_grains, out_grains);
        if stage_count > 0 {
            // A stage reads every partial sum, a word in each cycle at best.
            trip_cycles += self.partial_bytes(self.groups.grains * out_grains) / WORD_BYTES;
        }
        let is_looped = input.serial > 1;
        if is_looped {
            trip_cycles += 3 * COPY_START_CYCLES;
        }
        let tile = self.tile(input, holding(if is_looped { out_grains } else { 1 }));
        Figures {
            cycles: input.serial * trip_cycles,
            temp_bytes: self.variant.temp_bytes(&tile),
            tiles: tile.count(),
        }
    }
}

/// Stands for any split that leaves a tile at least this many grains.
fn holding(grains: u64) -> Share {
    Share { parallel: 1, serial: 1, grains }
}

fn trip_start_cycles(stage_count: u64) -> u64 {
    COMPUTE_START_CYCLES + stage_count * STAGE_START_CYCLES
}

/// Each step returns `None` once the budget is spent.
impl<C: Collector> Search<'_, C> {
    fn rules_out_field(&self, bound: Figures) -> bool {
        self.bounds_fields && self.collector.rules_out(bound)
    }

    fn tick(&mut self) -> Option<()> {
        self.meter.tick().then_some(())
    }

    fn table(&mut self, index: usize, table: &Table) -> Option<()> {
        if self.bounds_variants && self.collector.rules_out(table.bound) {
            return Some(());
        }
        // Groups split without any exchange, so their widest split tends to hold the best plans.
        for (group_option, &groups) in table.groups.iter().enumerate().rev() {
            let branch =
                |option: usize| Branch { variant: &table.variant, groups, field: &table.fields()[option].0 };
            let fitting = table
                .fields()
                .partition_point(|(field, _)| field.tiles() * groups.parallel <= self.space.tiles);
            self.tick()?;
            let (goal, most_tiles) = (*self.collector.goal(), self.collector.most_tiles());
            let bounds = (0..fitting).map(|option| (branch(option).bound(most_tiles), option));
            let open = bounds.filter(|&(bound, _)| !self.rules_out_field(bound));
            let mut options = open.map(|(bound, option)| (goal.rank(bound), option)).collect_vec();
            if self.is_best_first {
                options.sort_unstable();
            }
            for (_, option) in options {
                self.tick()?;
                if !self.rules_out_field(branch(option).bound(self.collector.most_tiles())) {
                    self.inputs(
                        table,
                        branch(option),
                        Choice { table: index, options: [group_option, option, 0, 0] },
                    )?;
                }
            }
        }
        Some(())
    }

    fn inputs(&mut self, table: &Table, branch: Branch, mut choice: Choice) -> Option<()> {
        let spare_tiles = self.collector.most_tiles() / branch.tiles();
        for (option, &input) in within_tiles(&table.inputs, spare_tiles).iter().enumerate() {
            self.tick()?;
            choice[Axis::Input] = option;
            self.outputs(table, branch, input, choice)?;
        }
        Some(())
    }

    fn outputs(&mut self, table: &Table, branch: Branch, input: Share, mut choice: Choice) -> Option<()> {
        let variant = &table.variant;
        let stages = self.space.stages(input.parallel * branch.field.kernel_tiles);
        let outputs =
            within_tiles(&table.outputs, self.collector.most_tiles() / (branch.tiles() * input.parallel));
        let mut end = outputs.len();
        for equally_parallel in outputs.chunk_by(|a, b| a.parallel == b.parallel).rev() {
            let (start, first) = (end - equally_parallel.len(), equally_parallel[0]);
            end = start;
            let bound = branch.bound_with_input(input, stages.count(), first.parallel);
            // The bound only grows as the output channels get fewer tiles.
            if self.bounds_inputs && self.collector.rules_out(bound) {
                break;
            }
            let unlooped_cycles = bound.cycles + variant.input_exchange_cycles(&branch.tile(input, first));
            let one_loop =
                equally_parallel.iter().take_while(|output| input.serial == 1 || output.serial == 1);
            for (option, &output) in (start..).zip(one_loop) {
                self.tick()?;
                let tile = branch.tile(input, output);
                let further_trips =
                    (output.serial - 1) * (trip_start_cycles(stages.count()) + 2 * COPY_START_CYCLES);
                let cycles = unlooped_cycles + further_trips;
                if self.collector.rules_out(Figures {
                    cycles,
                    temp_bytes: variant.temp_bytes(&tile),
                    tiles: tile.count(),
                }) {
                    continue;
                }
                let figures = variant.figures(&tile, stages);
                if !self.collector.rules_out(figures) {
                    choice[Axis::Output] = option;
                    self.collector.take(choice, figures);
                }
            }
        }
        Some(())
    }
}
