//! What makes a layer well formed, and the limits on its size.

use itertools::Itertools;

use super::layer::{Layer, Operand, Window};
use super::precision::Precision;
use crate::Error;
use crate::error::suggestion;

const MOST_DIMS: usize = 16;
/// Loop sizes are factored by trial division.
const GREATEST_LOOP_SIZE: u64 = u32::MAX as u64;
/// Doubles hold every count up to here, and a count of bits still fits in 64.
const MOST_MACS: u64 = 1 << 53;

impl Layer {
    /// Refuses a layer that is malformed or past a limit.
    ///
    /// # Errors
    /// With the dimension, operand or window at fault.
    pub fn validate(&self) -> Result<(), Error> {
        self.validate_dims()?;
        Error::if_above_limit("the number of windows", self.windows.len(), MOST_DIMS / 2)?;
        for window in &self.windows {
            let named = |error: Error| error.in_field(format_args!("window `{}`", window.input));
            self.validate_window(window).map_err(named)?;
        }
        let in_windows =
            self.windows.iter().flat_map(|window| [&window.input, &window.output, &window.filter]);
        if let Some(name) = in_windows.duplicates().next() {
            return Err(Error::input(format_args!("`{name}` appears twice in the window relations")));
        }
        let [output, first, second] = &self.operands;
        if output.name != "O"
            || [first, second].iter().any(|input| input.name == "O")
            || first.name == second.name
        {
            return Err(Error::input("the output must be called `O`, and the inputs need two other names"));
        }
        if let Some(window) = self.windows_of(output).next() {
            return Err(Error::input(format_args!(
                "the window `{}` indexes the output; only inputs can have sliding windows",
                window.input
            )));
        }
        for operand in &self.operands {
            let named = |error: Error| error.in_field(format_args!("operand `{}`", operand.name));
            self.validate_operand(operand).map_err(named)?;
        }
        Precision::validate_bits(self.final_output_bits).map_err(|error| error.in_field("O_final"))
    }

    fn validate_dims(&self) -> Result<(), Error> {
        if self.dims.is_empty() {
            return Err(Error::input("the layer has no loop dimension"));
        }
        Error::if_above_limit("the number of loop dimensions", self.dims.len(), MOST_DIMS)?;
        if let Some(name) = self.dims.iter().map(|dim| &dim.name).duplicates().next() {
            return Err(Error::input(format_args!("the loop dimension `{name}` is listed twice")));
        }
        for dim in &self.dims {
            let what = format_args!("the size of loop `{}`", dim.name);
            match dim.size {
                0 => return Err(Error::input(format_args!("{what} is 0; it must be at least 1"))),
                1..=GREATEST_LOOP_SIZE => {}
                size => return Err(Error::limit(what, size, GREATEST_LOOP_SIZE)),
            }
        }
        if self.macs() > MOST_MACS {
            let macs: f64 = self.dims.iter().map(|dim| dim.size as f64).product();
            return Err(Error::limit("the number of MACs", format_args!("{macs:.3e}"), "2^53"));
        }
        Ok(())
    }

    fn unknown_dim(&self, name: &str) -> Error {
        let choices = suggestion(name, self.dims.iter().map(|dim| &dim.name));
        Error::input(format_args!("`{name}` is not a loop dimension; {choices}"))
    }

    fn validate_window(&self, window: &Window) -> Result<(), Error> {
        if let Some(name) =
            [&window.output, &window.filter].into_iter().find(|name| self.dim_id(name).is_none())
        {
            return Err(self.unknown_dim(name));
        }
        if self.dim_id(&window.input).is_some() {
            return Err(Error::input("a window's index cannot also be a loop dimension"));
        }
        if window.stride == 0 || window.dilation == 0 {
            return Err(Error::input("the stride and the dilation must be at least 1"));
        }
        let [before, after] = window.padding;
        let lengths = [window.stride, window.dilation, window.extent.unwrap_or(0), before, after];
        if let Some(length) = lengths.into_iter().find(|&length| length > GREATEST_LOOP_SIZE) {
            return Err(Error::limit("a stride, dilation, extent or padding", length, GREATEST_LOOP_SIZE));
        }
        if self.window_cap(window) == 0 {
            return Err(Error::input("no input element is left; give a larger extent or less padding"));
        }
        Ok(())
    }

    fn validate_operand(&self, operand: &Operand) -> Result<(), Error> {
        let is_window = |index: &String| self.windows.iter().any(|window| &window.input == index);
        if let Some(index) =
            operand.indices.iter().find(|index| !is_window(index) && self.dim_id(index).is_none())
        {
            return Err(self.unknown_dim(index));
        }
        let moving = self.windows_of(operand).flat_map(|window| [&window.output, &window.filter]);
        if let Some(index) = operand.indices.iter().chain(moving).duplicates().next() {
            return Err(Error::input(format_args!("`{index}` indexes it twice")));
        }
        Precision::validate_bits(operand.bits)
    }
}
