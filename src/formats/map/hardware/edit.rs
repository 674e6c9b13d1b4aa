//! Changes to an accelerator by key, such as `buffer.size=2MiB`, with costs that follow.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::read::{axis_lengths, names, operands, real, whole};
use crate::Error;
use crate::error::suggestion;
use crate::formats::tree::Node;
use crate::formats::units;
use crate::map::hardware::scaling::{Rule, Scaling};
use crate::map::hardware::{Hardware, Memory, Port};

/// One change to a hardware file. It parses from `KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Such as `array`, `array.D1`, `buffer.size`, `dram.bandwidth` or `clock_mhz`.
    pub key: String,
    /// As the hardware file would have it.
    pub value: String,
}

impl Edit {
    /// The change of this key to this value.
    pub fn new(key: impl Into<String>, value: impl ToString) -> Self {
        Self { key: key.into(), value: value.to_string() }
    }
}

impl FromStr for Edit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::usage("expected a key and a value, such as buffer.size=2MiB");
        let (key, value) = text.rsplit_once('=').ok_or_else(malformed)?;
        Ok(Self::new(key.trim(), value.trim()))
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

/// What a key stands for. Edits are made in this order: a rate needs the clock, and a key for one
/// part comes after the key for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    Name,
    Clock,
    Array,
    Axis(usize),
    Systolic,
    MacEnergy,
    MacArea,
    Memory(usize, Field),
    Lanes,
    LaneEnergy,
    LaneArea,
    VectorMemory,
}

/// A port is given by its position, and all of them by none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Field {
    Size,
    Bandwidth(Option<usize>),
    NarrowestAccess(Option<usize>),
    ServedAxes,
    DoubleBuffering,
    MayBypass,
    ReadEnergy,
    WriteEnergy,
    Area,
}

const MEMORY_FIELDS: [(&str, Field); 9] = [
    ("size", Field::Size),
    ("bandwidth", Field::Bandwidth(None)),
    ("bandwidth_min", Field::NarrowestAccess(None)),
    ("r_cost", Field::ReadEnergy),
    ("w_cost", Field::WriteEnergy),
    ("area", Field::Area),
    ("served_dimensions", Field::ServedAxes),
    ("force_double_buffering", Field::DoubleBuffering),
    ("may_bypass", Field::MayBypass),
];

impl Key {
    /// Whether it changes a memory's size or width, so that the memory's costs follow.
    pub(crate) fn resizes(self, index: usize) -> bool {
        matches!(self, Self::Memory(at, Field::Size | Field::Bandwidth(_)) if at == index)
    }

    pub(crate) fn is_size(self) -> bool {
        matches!(self, Self::Memory(_, Field::Size))
    }

    fn is_memory_cost(self) -> bool {
        matches!(self, Self::Memory(_, Field::ReadEnergy | Field::WriteEnergy | Field::Area))
    }

    /// A number as this key's value would have it: bits for a size, bits per cycle for a bandwidth.
    pub(crate) fn number(self, text: &str, clock_mhz: Option<f64>) -> Result<f64, Error> {
        match self {
            Self::Memory(_, Field::Size) => Ok(units::size_bits(text)? as f64),
            Self::Memory(_, Field::Bandwidth(_) | Field::NarrowestAccess(_)) => {
                units::bits_per_cycle(text, clock_mhz)
            }
            _ => real(&Node::scalar(text)),
        }
    }

    /// The text of such a number. One that must be whole is rounded.
    pub(crate) fn text(self, number: f64) -> String {
        match self {
            Self::Memory(_, Field::Size) => units::size_text(number.round() as u64),
            Self::Axis(_) | Self::Lanes => number.round().to_string(),
            _ => number.to_string(),
        }
    }
}

fn ports_of(memory: &mut Memory, position: Option<usize>) -> &mut [Port] {
    match position {
        Some(position) => &mut memory.ports[position..=position],
        None => &mut memory.ports,
    }
}

impl Hardware {
    /// A copy with these changes. The energy and area of a memory follow its size and its ports'
    /// width, unless they are set too; [`Self::notes`] then says how.
    ///
    /// ```
    /// use tileplan::api::Edit;
    /// use tileplan::map::Hardware;
    ///
    /// let chip = Hardware::read("npu")?;
    /// let larger = chip.replace(&[Edit::new("array", "32x32"), Edit::new("buffer.size", "2MiB")])?;
    /// assert_eq!(larger.multipliers(), 1024);
    /// assert!(larger.area() > 3.0 * chip.area());
    /// # Ok::<(), tileplan::Error>(())
    /// ```
    ///
    /// # Errors
    /// With the key at fault, and for an unknown one the nearest.
    pub fn replace(&self, edits: &[Edit]) -> Result<Self, Error> {
        let mut edited = self.scaled(edits, &Scaling::new())?;
        let keys: Vec<Key> = edits.iter().map(|edit| self.key(&edit.key)).try_collect()?;
        for (index, memory) in edited.memories.iter().enumerate() {
            if keys.iter().any(|key| key.resizes(index)) {
                let Memory { name, read_energy, write_energy, area, .. } = memory;
                edited.notes.push(format!(
                    "`{name}` now has r_cost {read_energy:.4}, w_cost {write_energy:.4} and area {area:.4}: unless they are set, {}",
                    Rule::default().describe(self.is_top(index))
                ));
            }
        }
        Ok(edited)
    }

    /// [`Self::replace`] under these rules.
    pub(crate) fn scaled(&self, edits: &[Edit], scaling: &Scaling) -> Result<Self, Error> {
        let mut keyed: Vec<(Key, &Edit)> =
            edits.iter().map(|edit| Ok((self.key(&edit.key)?, edit))).try_collect::<_, _, Error>()?;
        keyed.sort_by_key(|&(key, _)| key);
        if let Some((_, edit)) = keyed.iter().duplicates_by(|(key, _)| key).next() {
            return Err(Error::input(format_args!("`{}` is set twice", edit.key)));
        }
        let (costs, others): (Vec<_>, Vec<_>) = keyed.into_iter().partition(|(key, _)| key.is_memory_cost());
        let mut edited = self.clone();
        edited.set_all(&others)?;
        for (index, memory) in edited.memories.iter_mut().enumerate() {
            let applied = scaling.get(&memory.name).unwrap_or(&Rule::default()).apply(self, index, memory);
            applied.map_err(|error| error.in_field(format_args!("memory `{}`", memory.name)))?;
        }
        edited.set_all(&costs)?;
        edited.validate().map(|()| edited)
    }

    /// Every key under its usual name.
    fn keys(&self) -> Vec<(String, Key)> {
        let fixed = [
            ("array", Key::Array),
            ("array.unit_energy", Key::MacEnergy),
            ("array.unit_area", Key::MacArea),
            ("array.systolic_dimensions", Key::Systolic),
            ("clock_mhz", Key::Clock),
            ("name", Key::Name),
        ];
        let mut keys = fixed.map(|(name, key)| (name.to_string(), key)).to_vec();
        keys.extend(
            self.axes
                .iter()
                .enumerate()
                .map(|(index, axis)| (format!("array.{}", axis.name), Key::Axis(index))),
        );
        for (index, Memory { name, ports, .. }) in self.memories.iter().enumerate() {
            keys.extend(
                MEMORY_FIELDS
                    .map(|(field_name, field)| (format!("{name}.{field_name}"), Key::Memory(index, field))),
            );
            for (position, Port { name: port, .. }) in ports.iter().enumerate() {
                keys.push((
                    format!("{name}.{port}.bandwidth"),
                    Key::Memory(index, Field::Bandwidth(Some(position))),
                ));
                let narrowest = Key::Memory(index, Field::NarrowestAccess(Some(position)));
                keys.push((format!("{name}.{port}.bandwidth_min"), narrowest));
            }
        }
        if self.vector_unit.is_some() {
            let fields = [
                ("lanes", Key::Lanes),
                ("unit_energy", Key::LaneEnergy),
                ("unit_area", Key::LaneArea),
                ("memory", Key::VectorMemory),
            ];
            keys.extend(fields.map(|(name, key)| (format!("vector_unit.{name}"), key)));
        }
        keys
    }

    /// A key may also be spelt as its whole path in the file, and in any letter case.
    pub(crate) fn key(&self, name: &str) -> Result<Key, Error> {
        let short = name.trim().trim_start_matches("memories.").replace("operational_array", "array");
        let short = short
            .replace("array.sizes", "array")
            .replace(".ports.", ".")
            .replace(".bandwidth_max", ".bandwidth");
        let keys = self.keys();
        let exact = keys.iter().find(|(known, _)| known == name);
        let found = exact.or_else(|| keys.iter().find(|(known, _)| known.eq_ignore_ascii_case(&short)));
        found.map(|&(_, key)| key).ok_or_else(|| {
            let nearest = suggestion(&short, keys.iter().map(|(known, _)| known));
            Error::input(format_args!("`{}` has no key `{name:.80}`; {nearest}", self.name))
        })
    }

    /// `None` for a key that is not one number.
    pub(crate) fn number(&self, key: Key) -> Option<f64> {
        let port = |index: usize, position: Option<usize>| {
            let ports = self.memories[index].ports.iter();
            let widest = ports.clone().max_by(|a, b| a.bandwidth_max.total_cmp(&b.bandwidth_max));
            position.map_or(widest, |position| ports.clone().nth(position))
        };
        match key {
            Key::Clock => self.clock_mhz,
            Key::Array => Some(self.multipliers() as f64),
            Key::Axis(index) => Some(self.axes[index].length as f64),
            Key::MacEnergy => Some(self.mac_energy),
            Key::MacArea => Some(self.mac_area),
            Key::Memory(index, Field::Size) => Some(self.memories[index].size_bits as f64),
            Key::Memory(index, Field::Bandwidth(position)) => Some(port(index, position)?.bandwidth_max),
            Key::Memory(index, Field::NarrowestAccess(position)) => {
                Some(port(index, position)?.bandwidth_min)
            }
            Key::Memory(index, Field::ReadEnergy) => Some(self.memories[index].read_energy),
            Key::Memory(index, Field::WriteEnergy) => Some(self.memories[index].write_energy),
            Key::Memory(index, Field::Area) => Some(self.memories[index].area),
            Key::Lanes => Some(self.vector_unit.as_ref()?.lanes as f64),
            Key::LaneEnergy => Some(self.vector_unit.as_ref()?.unit_energy),
            Key::LaneArea => Some(self.vector_unit.as_ref()?.unit_area),
            Key::Name | Key::Systolic | Key::VectorMemory | Key::Memory(..) => None,
        }
    }

    fn set_all(&mut self, edits: &[(Key, &Edit)]) -> Result<(), Error> {
        edits.iter().try_for_each(|&(key, edit)| {
            let value = edit.value.trim_matches(['[', ']']);
            self.set(key, &Node::scalar(value)).map_err(|error| error.in_field(&edit.key))
        })
    }

    fn set(&mut self, key: Key, value: &Node) -> Result<(), Error> {
        match (key, &mut self.vector_unit) {
            (Key::Name, _) => self.name = value.text()?.into(),
            (Key::Clock, _) => self.clock_mhz = Some(real(value)?),
            (Key::Array, _) => {
                let lengths = axis_lengths(&Node::scalar(value.text()?.replace(',', "x")))?;
                if lengths.len() != self.axes.len() {
                    let example = self.axes.iter().map(|axis| axis.length).join("x");
                    return Err(Error::input(format_args!("give a length for each axis, such as {example}")));
                }
                self.axes.iter_mut().zip(lengths).for_each(|(axis, length)| axis.length = length);
            }
            (Key::Axis(index), _) => self.axes[index].length = whole(value)?,
            (Key::Systolic, _) => {
                let systolic = names(value)?;
                if let Some(name) =
                    systolic.iter().find(|&name| self.axes.iter().all(|axis| &axis.name != name))
                {
                    return Err(Error::input(format_args!("the array has no dimension `{name}`")));
                }
                self.axes.iter_mut().for_each(|axis| axis.is_systolic = systolic.contains(&axis.name));
            }
            (Key::MacEnergy, _) => self.mac_energy = real(value)?,
            (Key::MacArea, _) => self.mac_area = real(value)?,
            (Key::Memory(index, field), _) => {
                set_field(&mut self.memories[index], field, value, self.clock_mhz)?
            }
            (Key::Lanes, Some(unit)) => unit.lanes = whole(value)?,
            (Key::LaneEnergy, Some(unit)) => unit.unit_energy = real(value)?,
            (Key::LaneArea, Some(unit)) => unit.unit_area = real(value)?,
            (Key::VectorMemory, Some(unit)) => unit.memory = value.text()?.into(),
            (_, None) => return Err(Error::input("there is no vector unit")),
        }
        Ok(())
    }
}

fn set_field(memory: &mut Memory, field: Field, value: &Node, clock_mhz: Option<f64>) -> Result<(), Error> {
    match field {
        Field::Size => memory.size_bits = units::size_bits(value.text()?)?,
        Field::Bandwidth(position) => {
            let bits = units::bits_per_cycle(value.text()?, clock_mhz)?;
            for port in ports_of(memory, position) {
                port.bandwidth_max = bits;
                port.bandwidth_min = port.bandwidth_min.min(bits);
            }
        }
        Field::NarrowestAccess(position) => {
            let bits = units::bits_per_cycle(value.text()?, clock_mhz)?;
            ports_of(memory, position).iter_mut().for_each(|port| port.bandwidth_min = bits);
        }
        Field::ServedAxes => memory.served_axes = names(value)?,
        Field::DoubleBuffering => memory.force_double_buffering = value.flag()?,
        Field::MayBypass => memory.may_bypass = operands(value)?,
        Field::ReadEnergy => memory.read_energy = real(value)?,
        Field::WriteEnergy => memory.write_energy = real(value)?,
        Field::Area => memory.area = real(value)?,
    }
    Ok(())
}
