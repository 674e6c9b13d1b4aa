//! A region's instructions, and the waits and nops that the input has between them.

use std::sync::Arc;

use super::region::Region;
use crate::schedule::model::instruction::{Counter, Instruction, PerCounter};
use crate::schedule::model::listing::{Kind, Listing};

/// What stands before an instruction, or after the last.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gap {
    pub(crate) wait: PerCounter<Option<u32>>,
    pub(crate) nops: u32,
    /// Those of them that follow a wait, and so cannot overlap it.
    pub(super) nops_after_wait: u32,
    /// The slots from the region's start to the gap's end, where a wait is one.
    pub(crate) offset: u32,
    /// Whether it has a directive, which nothing may move across.
    pub(super) has_directive: bool,
}

#[derive(Debug)]
pub(crate) struct Body {
    pub(crate) instructions: Vec<Arc<Instruction>>,
    /// The statement of each instruction.
    pub(crate) statements: Vec<usize>,
    /// One more than there are instructions.
    pub(crate) gaps: Vec<Gap>,
    pub(super) is_loop: bool,
}

impl Body {
    pub(crate) fn new(listing: &Listing, region: &Region) -> Self {
        let mut body = Self {
            instructions: Vec::new(),
            statements: Vec::new(),
            gaps: Vec::new(),
            is_loop: region.is_loop,
        };
        let (mut gap, mut offset) = (Gap::default(), 0);
        for index in region.statements.clone() {
            let statement = &listing.statements[index];
            if let Some(instruction) = statement.instruction() {
                body.instructions.push(instruction.clone());
                body.statements.push(index);
                body.gaps.push(Gap { offset, ..std::mem::take(&mut gap) });
            }
            offset += statement.slots();
            match statement.kind {
                Kind::Wait(counts) => {
                    for counter in Counter::ALL {
                        gap.wait[counter] = gap.wait[counter].into_iter().chain(counts[counter]).min();
                    }
                    gap.nops_after_wait = 0;
                }
                Kind::Nop(slots) => {
                    (gap.nops, gap.nops_after_wait) = (gap.nops + slots, gap.nops_after_wait + slots)
                }
                Kind::Directive(_) => gap.has_directive = true,
                _ => {}
            }
        }
        body.gaps.push(Gap { offset, ..gap });
        body
    }

    pub(crate) fn len(&self) -> usize {
        self.instructions.len()
    }

    /// The input's slots in all.
    pub(super) fn slots(&self) -> u32 {
        self.gaps[self.len()].offset
    }
}
