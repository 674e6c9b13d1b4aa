//! The text `joined+1024`, which puts a buffer inside the one whose id is `joined`.

use rustc_hash::FxHashMap;

use crate::Error;
use crate::formats::number::whole;
use crate::place::{Buffer, Inside};

/// Sets `inside` from the text of each listed buffer. An error comes with the buffer at fault.
pub(super) fn resolve(buffers: &mut [Buffer], texts: &[(usize, String)]) -> Result<(), (usize, Error)> {
    if texts.is_empty() {
        return Ok(());
    }
    // `None` for an id that several buffers have.
    let mut indices = FxHashMap::<&str, Option<usize>>::default();
    for (index, buffer) in buffers.iter().enumerate() {
        indices.entry(&buffer.id).and_modify(|known| *known = None).or_insert(Some(index));
    }
    let read = |text: &str| {
        let split = text.rsplit_once('+').and_then(|(id, offset)| Some((id.trim_end(), whole(offset).ok()?)));
        let (id, offset) = split.filter(|(id, _)| indices.contains_key(id)).unwrap_or((text, 0));
        match indices.get(id) {
            Some(&Some(buffer)) => Ok(Inside::new(buffer, offset)),
            Some(None) => {
                Err(Error::input(format_args!("several buffers are called `{id:.80}`; rename all but one")))
            }
            None => Err(Error::input(format_args!(
                "`{text:.80}` names no buffer; write an id, or an id and a number of bytes as in `joined+1024`"
            ))),
        }
    };
    let found =
        texts.iter().map(|(index, text)| read(text).map_err(|error| (*index, error.in_field("inside"))));
    let found: Vec<Inside> = found.collect::<Result<_, _>>()?;
    for ((index, _), inside) in texts.iter().zip(found) {
        buffers[*index].inside = Some(Box::new(inside));
    }
    Ok(())
}

/// Always with the offset, so that an id which itself ends like one reads back.
pub(super) fn text(buffers: &[Buffer], inside: &Inside) -> String {
    format!("{}+{}", buffers[inside.buffer].id, inside.offset)
}
