//! Attaches a plan to a model without knowing its whole schema.
//!
//! References in a FlatBuffer are relative and point forward. So the old file stays whole at the
//! end, and a new root table in front of it points at the old parts and at the plan.

use flatbuffers::{FlatBufferBuilder, WIPOffset, field_index_to_field_offset};

use super::flat::Table;
use super::schema::{IDENTIFIER, PLAN_NAME, buffer, metadata, model, operator, subgraph};
use crate::Error;

/// Weights are read in place, and must stay as aligned as they were.
const FILE_ALIGNMENT: usize = 16;
/// FlatBuffers end at 2 GiB; this leaves room for the new tables.
const MOST_BYTES: usize = 1 << 30;

type Reference = WIPOffset<()>;

fn slot(index: usize) -> u16 {
    field_index_to_field_offset(index as u16)
}

/// How a problem's buffers relate to its model.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// For each buffer, its position among all tensors of all subgraphs.
    pub(super) positions: Vec<usize>,
    pub(super) tensor_count: usize,
    /// If the model has a plan of its own, the offset that it gives each buffer, if any.
    pub(crate) own_plan: Option<Vec<Option<u64>>>,
}

impl Layout {
    /// A copy of the model whose metadata pins the planned tensors to these offsets.
    pub(crate) fn attach(&self, original: &[u8], offsets: &[u64]) -> Result<Vec<u8>, Error> {
        let root = Table::root(original)?;
        require_movable(root, original)?;
        let mut words = vec![-1; self.tensor_count];
        for (&position, &offset) in self.positions.iter().zip(offsets) {
            words[position] =
                i32::try_from(offset).map_err(|_| Error::limit("an offset", offset, i32::MAX))?;
        }
        let header = [0, root.tables(model::SUBGRAPHS)?.len() as i32, self.tensor_count as i32];
        let plan: Vec<u8> = header.into_iter().chain(words).flat_map(i32::to_le_bytes).collect();

        // The builder works from the end of the file, and measures references from there.
        let mut builder = FlatBufferBuilder::with_capacity(original.len() + plan.len() + 1024);
        let mut padded = original.to_vec();
        padded.resize(original.len().next_multiple_of(FILE_ALIGNMENT), 0);
        builder.create_vector(&padded);
        let old = |position: usize| Reference::new((padded.len() - position) as u32);
        let old_tables = |slot| -> Result<Vec<Reference>, Error> {
            root.tables(slot)?.iter().map(|table| Ok(old(table?.position))).collect()
        };
        let (mut buffers, mut entries) = (old_tables(model::BUFFERS)?, old_tables(model::METADATA)?);
        if buffers.is_empty() {
            // Tensors without data name buffer 0.
            let table = builder.start_table();
            buffers.push(Reference::new(builder.end_table(table).value()));
        }

        while !(builder.unfinished_data().len() + plan.len()).is_multiple_of(FILE_ALIGNMENT) {
            builder.push(0_u8);
        }
        let data = builder.create_vector(&plan);
        let table = builder.start_table();
        builder.push_slot_always(slot(buffer::DATA), data);
        buffers.push(Reference::new(builder.end_table(table).value()));
        let name = builder.create_string(PLAN_NAME);
        let table = builder.start_table();
        builder.push_slot_always(slot(metadata::NAME), name);
        builder.push_slot_always(slot(metadata::BUFFER), buffers.len() as u32 - 1);
        entries.push(Reference::new(builder.end_table(table).value()));

        let (buffers, entries) = (builder.create_vector(&buffers), builder.create_vector(&entries));
        let table = builder.start_table();
        builder.push_slot_always(slot(model::VERSION), u32::from_le_bytes(root.scalar(model::VERSION)?));
        builder.push_slot_always(slot(model::BUFFERS), buffers);
        builder.push_slot_always(slot(model::METADATA), entries);
        for kept in root
            .filled_slots()
            .filter(|kept| ![model::VERSION, model::BUFFERS, model::METADATA].contains(kept))
        {
            if let Some(position) = root.target(kept)? {
                builder.push_slot_always(slot(kept), old(position));
            }
        }
        let table = builder.end_table(table);
        // The root reference and the identifier follow, and then the file must have a whole length.
        while !(builder.unfinished_data().len() + 8).is_multiple_of(FILE_ALIGNMENT) {
            builder.push(0_u8);
        }
        builder.finish(table, Some(IDENTIFIER));
        Ok(builder.finished_data().to_vec())
    }
}

/// Refuses a model that moving its old file would break.
fn require_movable(root: Table, original: &[u8]) -> Result<(), Error> {
    Error::if_above_limit("the size in bytes of a model that gets a plan", original.len(), MOST_BYTES)?;
    let is_absolute = |table: Result<Table, Error>, slot| Ok(u64::from_le_bytes(table?.scalar(slot)?) > 1);
    let mut has_absolute = false;
    for table in root.tables(model::BUFFERS)?.iter() {
        has_absolute |= is_absolute(table, buffer::OFFSET)?;
    }
    for graph in root.tables(model::SUBGRAPHS)?.iter() {
        for table in graph?.tables(subgraph::OPERATORS)?.iter() {
            has_absolute |= is_absolute(table, operator::LARGE_OPTIONS_OFFSET)?;
        }
    }
    if has_absolute {
        return Err(Error::input(
            "the model keeps data at fixed file positions; convert it without buffer offsets",
        ));
    }
    match root.filled_slots().find(|&slot| slot > model::LAST_KNOWN) {
        Some(later) => {
            Err(Error::input(format_args!("the model has a field {later} that this version cannot copy")))
        }
        None => Ok(()),
    }
}
