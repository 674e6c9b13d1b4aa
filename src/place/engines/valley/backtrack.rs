//! Traces a failure back through the decisions, and builds the nogood of each exhausted node.

use super::choice::hull;
use super::conflict::Literal;
use super::space::Level;
use super::state::NO_LEVEL;
use super::tree::{Frame, Search};

const LONGEST_NOGOOD: usize = 1000;

impl Search {
    /// Takes back one decision, and traces the conflict back over it. Then the frame's next branch
    /// is entered, unless the conflict holds for the whole frame. Says whether it was.
    pub(super) fn backtrack(&mut self) -> bool {
        let Some(mut frame) = self.frames.pop() else {
            return false;
        };
        let raises = &self.state.raises[frame.mark.raises..];
        let cause = raises.iter().find(|raise| *self.conflict.least(raise.item) > raise.old);
        let cause = cause.map(|raise| Literal { item: raise.item, least: *self.conflict.least(raise.item) });
        let support =
            raises.iter().map(|raise| self.state.lowest[raise.item as usize]).max().unwrap_or(NO_LEVEL);
        if let Some(watched) = cause {
            let is_derived = std::mem::take(&mut self.conflict.is_derived);
            if is_derived && self.space.rules.nogoods && self.conflict.items.len() <= LONGEST_NOGOOD {
                self.learned.add(self.conflict.literals(), watched);
            }
            for raise in raises.iter().rev() {
                let least = self.conflict.least(raise.item);
                if *least > raise.old {
                    *least = raise.premise;
                }
            }
            self.state.visits += 4 * self.conflict.items.len() as u64;
        }
        self.state.undo(&self.space, frame.mark);
        self.branching.touch(frame.changed.clone());
        if cause.is_some() || !self.space.rules.backjumping {
            if frame.branch == frame.candidates.end {
                self.gather(&frame);
                self.require_supports(frame.section, support);
            } else {
                let item = self.space.slabs[self.candidates[frame.branch] as usize].item;
                self.conflict.add(Literal { item, least: self.state.lowest[item as usize] });
                self.reasons.extend(self.conflict.literals());
                self.conflict.clear();
                frame.branch += 1;
                let section = self.state.sections[frame.section];
                if frame.branch < frame.candidates.end || section.highest_floor > section.floor {
                    self.enter(frame);
                    return true;
                }
                self.branching.weights[frame.section] += 1.0;
                for slab in
                    self.state.unplaced_in(frame.section).iter().map(|&slab| self.space.slabs[slab as usize])
                {
                    let least = self.state.lowest[slab.item as usize].min(section.floor + 1 - slab.lift);
                    self.conflict.add(Literal { item: slab.item, least });
                }
                self.gather(&frame);
            }
        }
        self.candidates.truncate(frame.candidates.start);
        self.reasons.truncate(frame.reasons);
        false
    }

    /// Joins the nogoods of all the frame's branches. The twins that were not tried join them too,
    /// since each could change places with the one that was.
    fn gather(&mut self, frame: &Frame) {
        for &literal in &self.reasons[frame.reasons..] {
            self.conflict.add(literal);
        }
        let floor = self.state.sections[frame.section].floor;
        for &slab in self.state.unplaced_in(frame.section) {
            if self.state.extents[slab as usize].0 == floor {
                let item = self.space.slabs[slab as usize].item;
                self.conflict.add(Literal { item, least: self.state.lowest[item as usize] });
            }
        }
        self.conflict.is_derived = true;
    }

    /// [`Self::supports`] counted on no neighbour's top being lower than `support`.
    fn require_supports(&mut self, section: usize, support: Level) {
        let (space, state) = (&*self.space, &self.state);
        let sections_of = |item: u32| space.instance.items[item as usize].sections();
        let around =
            self.on_floor(section).map(|slab| sections_of(space.slabs[slab as usize].item)).fold(0..0, hull);
        self.conflict.lift(|item| {
            let is_near = sections_of(item).start < around.end && around.start < sections_of(item).end;
            let least = state.lowest[item as usize].min(support - space.domains[item as usize].least_height);
            if is_near { least } else { Level::MIN }
        });
    }
}
