//! Attaches a plan to a model without knowing its whole schema.
//!
//! References in a FlatBuffer are relative and point forward. So the old file stays whole at the
//! end, and a new root table in front of it points at the old parts and at the plan.

use flatbuffers::{FlatBufferBuilder, WIPOffset, field_index_to_field_offset};

use super::flat::Table;
use super::schema::{IDENTIFIER, PLAN_NAME, buffer, metadata, model};
use crate::Error;

/// Weights are read in place, and must stay as aligned as they were.
const FILE_ALIGNMENT: usize = 16;
/// FlatBuffers end at 2 GiB; this leaves room for the new tables.
const MOST_BYTES: usize = 1 << 30;

type Reference = WIPOffset<()>;

fn slot(index: usize) -> u16 {
    field_index_to_field_offset(index as u16)
}

/// A copy of the model whose only offline plan is `pins`, by tensor, or that has none.
pub(crate) fn with_plan(original: &[u8], pins: Option<&[Option<u64>]>) -> Result<Vec<u8>, Error> {
    let root = Table::root(original)?;
    require_movable(root, original)?;

    // The builder works from the end of the file, and measures references from there.
    let mut builder = FlatBufferBuilder::with_capacity(original.len() + 1024);
    let mut padded = original.to_vec();
    padded.resize(original.len().next_multiple_of(FILE_ALIGNMENT), 0);
    builder.create_vector(&padded);
    let old = |position: usize| Reference::new((padded.len() - position) as u32);
    let buffers = root.tables(model::BUFFERS)?.iter().map(|table| Ok(old(table?.position)));
    let mut buffers: Vec<Reference> = buffers.collect::<Result<_, Error>>()?;
    let mut entries = Vec::new();
    for entry in root.tables(model::METADATA)?.iter() {
        let entry = entry?;
        if entry.data(metadata::NAME)? != PLAN_NAME.as_bytes() {
            entries.push(old(entry.position));
        }
    }
    if buffers.is_empty() {
        // Tensors without data name buffer 0.
        let table = builder.start_table();
        buffers.push(Reference::new(builder.end_table(table).value()));
    }
    if let Some(pins) = pins {
        let plan = plan_bytes(root.tables(model::SUBGRAPHS)?.len(), pins)?;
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
    }

    let (buffers, entries) = (builder.create_vector(&buffers), builder.create_vector(&entries));
    let table = builder.start_table();
    builder.push_slot_always(slot(model::VERSION), u32::from_le_bytes(root.scalar(model::VERSION)?));
    builder.push_slot_always(slot(model::BUFFERS), buffers);
    builder.push_slot_always(slot(model::METADATA), entries);
    for kept in
        root.filled_slots().filter(|kept| ![model::VERSION, model::BUFFERS, model::METADATA].contains(kept))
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

fn plan_bytes(subgraphs: usize, pins: &[Option<u64>]) -> Result<Vec<u8>, Error> {
    let mut words = vec![0, subgraphs as i32, pins.len() as i32];
    for pin in pins {
        let word =
            pin.map(|offset| i32::try_from(offset).map_err(|_| Error::limit("an offset", offset, i32::MAX)));
        words.push(word.transpose()?.unwrap_or(-1));
    }
    Ok(words.into_iter().flat_map(i32::to_le_bytes).collect())
}

/// Refuses a model that moving its old file would break.
fn require_movable(root: Table, original: &[u8]) -> Result<(), Error> {
    Error::if_above_limit("the size in bytes of a model that gets a plan", original.len(), MOST_BYTES)?;
    for table in root.tables(model::BUFFERS)?.iter() {
        if table?.long(buffer::OFFSET)? > 1 {
            return Err(Error::input(
                "the model keeps data at fixed file positions; convert it without buffer offsets",
            ));
        }
    }
    match root.filled_slots().find(|&slot| slot > model::LAST_KNOWN) {
        Some(later) => {
            Err(Error::input(format_args!("the model has a field {later} that this version cannot copy")))
        }
        None => Ok(()),
    }
}
