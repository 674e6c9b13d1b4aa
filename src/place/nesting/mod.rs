//! Problems with buffers inside others. Each family becomes one plain buffer with gap windows, so
//! the engines never see `inside`. `docs/design/sharing.md` says why the bounds hold.

mod joined;
mod separation;
pub(super) mod solve;
