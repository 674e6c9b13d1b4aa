//! What a plan comes to under a library of which only the greatest scratch of an operator is known.

use itertools::Itertools;

use super::model::{ALIGNMENT, Model};
use super::replay::{Request, head, replay};

/// The room that the tensors leave during one operator.
struct Room {
    top: u64,
    widest_gap: u64,
}

pub(super) struct Exposure {
    rooms: Vec<Room>,
    /// Of all tensors.
    top: u64,
    /// The offset of the lowest kept input. The runtime takes its bytes for free once they are read.
    kept_from: Option<u64>,
}

impl Exposure {
    /// `None` if a tensor has no pin, since where the runtime puts it depends on the scratch.
    pub(super) fn of(model: &Model, pins: &[Option<u64>], kept: &[usize]) -> Option<Self> {
        let offsets: Vec<u64> = pins.iter().copied().collect::<Option<_>>()?;
        let tensors = model.tensor_requests(pins);
        let kept_from = kept.iter().map(|&buffer| offsets[buffer]).min();
        let below_kept =
            (0..tensors.len()).filter(|&index| kept_from.is_none_or(|kept| offsets[index] < kept));
        let mut waiting = below_kept.sorted_by_key(|&index| tensors[index].life.first).peekable();
        let (mut live, mut rooms) = (Vec::new(), Vec::new());
        for life in model.running().map(|(_, life)| life).sorted_by_key(|life| life.first) {
            live.extend(waiting.peeking_take_while(|&index| tensors[index].life.first <= life.last));
            live.retain(|&index| tensors[index].life.last >= life.first);
            let during = live.iter().filter(|&&index| tensors[index].life.first <= life.last);
            let mut room = Room { top: 0, widest_gap: 0 };
            for (offset, size) in during.map(|&index| (offsets[index], tensors[index].size)).sorted_unstable()
            {
                room.widest_gap = room.widest_gap.max(offset.saturating_sub(room.top));
                room.top = room.top.max(offset + size);
            }
            rooms.push(room);
        }
        Some(Self { rooms, top: head(&tensors, &offsets), kept_from })
    }

    /// How high scratch of this many bytes reaches where no gap holds it.
    fn scratch_top(&self, scratch: u64) -> u64 {
        let crowded = self.rooms.iter().filter(|room| room.widest_gap < scratch);
        crowded.map(|room| room.top + scratch).max().unwrap_or(0)
    }

    pub(super) fn spares_kept_inputs(&self, scratch: u64) -> bool {
        self.kept_from.is_none_or(|kept| self.scratch_top(scratch) <= kept)
    }

    /// No head is larger, as long as the kept inputs are spared.
    pub(super) fn greatest_head(&self, scratch: u64) -> u64 {
        self.top.max(self.scratch_top(scratch))
    }

    /// The most scratch up to which the plan is sure to do no harm. `None` if it may even without any.
    pub(super) fn margin(&self, model: &Model) -> Option<u64> {
        let tensors = model.tensor_requests(&vec![None; model.planned.len()]);
        let (offsets, max_load) = (replay(&tensors), max_load(&tensors));
        let is_harmless = |scratch: u64| {
            // Without a plan, tensors larger than any scratch are placed first, just as if there were none.
            let larger = tensors.iter().zip(&offsets).filter(|(tensor, _)| tensor.size > scratch);
            let least_unplanned =
                larger.map(|(tensor, offset)| offset + tensor.size).fold(max_load, u64::max);
            self.spares_kept_inputs(scratch) && self.greatest_head(scratch) <= least_unplanned
        };
        // More scratch never helps the plan and never raises that floor, so bisection finds the greatest.
        let (mut harmless, mut harmful) = (0, head(&tensors, &offsets) / ALIGNMENT + 1);
        while harmful - harmless > 1 {
            let middle = harmless.midpoint(harmful);
            if is_harmless(middle * ALIGNMENT) {
                harmless = middle;
            } else {
                harmful = middle;
            }
        }
        is_harmless(0).then_some(harmless * ALIGNMENT)
    }
}

fn max_load(tensors: &[Request]) -> u64 {
    let changes = tensors.iter().flat_map(|tensor| {
        [(tensor.life.first, tensor.size.cast_signed()), (tensor.life.last + 1, -tensor.size.cast_signed())]
    });
    let (mut load, mut most) = (0, 0);
    for (_, change) in changes.sorted_unstable() {
        load += change;
        most = most.max(load);
    }
    most.cast_unsigned()
}
