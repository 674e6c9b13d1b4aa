//! What the reports of whole networks share.

use indexmap::IndexMap;

use crate::{Outcome, Planner, Summary};

const MOST_NAMED_LAYERS: usize = 4;

pub(super) fn name_of<P: Planner>(layer: &Outcome<P>) -> &str {
    layer.summary.name.as_deref().unwrap_or_default()
}

/// Each conflict and note once, with the layers that it is about. `total` tells one conflict itself.
pub(super) fn layer_notes<P: Planner>(layers: &[Outcome<P>], total: &Summary) -> Vec<String> {
    let is_told = |reason: &str| total.reason.as_ref().is_some_and(|told| told.ends_with(reason));
    let conflicts = layers.iter().filter_map(|layer| Some((layer.summary.reason.as_ref()?, layer)));
    let notes = layers.iter().flat_map(|layer| layer.summary.notes.iter().map(move |note| (note, layer)));
    let mut names_by_note: IndexMap<&String, Vec<&str>> = IndexMap::new();
    for (note, layer) in conflicts.filter(|(reason, _)| !is_told(reason)).chain(notes) {
        names_by_note.entry(note).or_default().push(name_of(layer));
    }
    let about = |(note, names): (&String, Vec<&str>)| match names.len() {
        count if count == layers.len() => note.clone(),
        ..=MOST_NAMED_LAYERS => format!("{}: {note}", names.join(", ")),
        count => format!("{} and {} other layers: {note}", names[0], count - 1),
    };
    names_by_note.into_iter().map(about).collect()
}
