//! The search's constants.

pub(super) fn tune(_name: &str, value: f32) -> f32 {
    value
}
