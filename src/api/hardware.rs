//! The settings of every request that reads an accelerator.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::serde_as_text;
use crate::Error;
use crate::formats::input::Input;
use crate::formats::map::hardware::edit::Edit;
use crate::map::Hardware;

/// Changes to the hardware file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct HardwareSettings {
    /// Change the hardware, such as buffer.size=2MiB or array=64x64; may be repeated. A memory's energy and area follow its size and bandwidth
    #[cfg_attr(feature = "cli", arg(long, value_name = "KEY=VALUE"))]
    pub set: Vec<Edit>,
}

impl HardwareSettings {
    pub(super) fn load(&self, input: &Input) -> Result<Hardware, Error> {
        Hardware::load(input)?.replace(&self.set).map_err(|error| error.in_field("--set"))
    }
}

serde_as_text!(Edit);
