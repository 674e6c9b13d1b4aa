//! An assembly file as it was read: its bytes, its statements, and where control can go.

use std::ops::Range;
use std::sync::Arc;

use super::instruction::{Instruction, PerCounter};
use crate::Error;

#[derive(Debug)]
pub(crate) struct Listing {
    pub(crate) text: String,
    /// Comments, empty lines and `.loc` are the text between them.
    pub(crate) statements: Vec<Statement>,
    /// Whether runs of memory accesses may be replayed.
    pub(crate) has_xnack: bool,
    /// A line that jumps by a number of words, which a change of the code's size would break.
    pub(crate) relative_jump: Option<u32>,
}

#[derive(Debug)]
pub(crate) struct Statement {
    /// Counted from 1.
    pub(crate) line: u32,
    /// Its line with the line's end or, where a label shares the line, its part of it.
    pub(crate) bytes: Range<usize>,
    pub(crate) kind: Kind,
    /// Whether control can come from the statement before.
    pub(crate) falls_in: bool,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Label(Box<Label>),
    Instruction(Arc<Instruction>),
    Branch {
        instruction: Arc<Instruction>,
        /// A label's statement; `None` if the file has no such label.
        target: Option<usize>,
        is_conditional: bool,
    },
    Wait(PerCounter<Option<u32>>),
    /// With its slots.
    Nop(u32),
    /// The end of the program or, if `goes_on`, a jump to an address in a register.
    End {
        code: Box<str>,
        goes_on: bool,
    },
    /// A directive or assignment that emits no instruction, and keeps its place.
    Directive(Box<str>),
    /// A line that no block may hold.
    Opaque(Box<Opaque>),
}

#[derive(Debug, Default)]
pub(crate) struct Label {
    pub(crate) name: String,
    /// The statements of the branches to it.
    pub(crate) branches: Vec<usize>,
    pub(crate) entry: Option<Entry>,
}

/// How control reaches a label from code that the file does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// A kernel starts, with nothing under way.
    Kernel,
    /// Another function starts, or a fragment.
    Function,
    /// An operand or a macro names the label, so a jump that is not understood may lead here.
    Indirect,
}

#[derive(Debug)]
pub(crate) struct Opaque {
    pub(crate) code: String,
    pub(crate) effect: Effect,
    /// `None` for an unknown mnemonic, whose advice is too slow to work out for every line.
    pub(crate) fault: Option<Error>,
}

/// The most that a line which is not understood can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// It emits nothing, as a conditional or a change of section.
    Nothing,
    /// It touches registers, but no counter.
    Arithmetic,
    Anything,
}

impl Label {
    /// Whether control can arrive here other than from above.
    pub(crate) fn starts_block(&self) -> bool {
        self.entry.is_some() || !self.branches.is_empty()
    }

    pub(crate) fn starts_function(&self) -> bool {
        matches!(self.entry, Some(Entry::Kernel | Entry::Function))
    }
}

impl Statement {
    pub(crate) fn label(&self) -> Option<&Label> {
        match &self.kind {
            Kind::Label(label) => Some(label),
            _ => None,
        }
    }

    /// A branch is an instruction too.
    pub(crate) fn instruction(&self) -> Option<&Arc<Instruction>> {
        match &self.kind {
            Kind::Instruction(instruction) | Kind::Branch { instruction, .. } => Some(instruction),
            _ => None,
        }
    }

    pub(crate) fn effect(&self) -> Effect {
        match &self.kind {
            Kind::Opaque(opaque) => opaque.effect,
            _ => Effect::Nothing,
        }
    }

    /// Whether the assembler makes machine code of it.
    pub(crate) fn is_code(&self) -> bool {
        match &self.kind {
            Kind::Label(_) | Kind::Directive(_) => false,
            Kind::Opaque(opaque) => opaque.effect > Effect::Nothing,
            _ => true,
        }
    }

    /// Whether control can go on to the next statement.
    pub(crate) fn falls_out(&self) -> bool {
        !matches!(self.kind, Kind::End { .. } | Kind::Branch { is_conditional: false, .. })
    }

    pub(crate) fn target(&self) -> Option<usize> {
        match self.kind {
            Kind::Branch { target, .. } => target,
            _ => None,
        }
    }

    /// The slots that it gives to a hazard across it. A wait gives one, as in LLVM.
    pub(crate) fn slots(&self) -> u32 {
        match self.kind {
            Kind::Nop(slots) => slots,
            Kind::Instruction(_) | Kind::Branch { .. } | Kind::Wait(_) | Kind::End { .. } => 1,
            _ => 0,
        }
    }
}

impl Listing {
    /// The statements that control can reach next.
    pub(crate) fn successors(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        let below = self.statements.get(index + 1).is_some_and(|next| next.falls_in);
        below.then_some(index + 1).into_iter().chain(self.statements[index].target())
    }

    pub(crate) fn predecessors(&self, index: usize) -> impl Iterator<Item = usize> {
        let statement = &self.statements[index];
        let branches = statement.label().into_iter().flat_map(|label| &label.branches).copied();
        statement.falls_in.then(|| index - 1).into_iter().chain(branches)
    }
}
