//! Machine files, and rocRoller's files of weights.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use crate::Error;
use crate::error::suggestion;
use crate::formats::input::Input;
use crate::formats::source::Source;
use crate::formats::{document, number};
use crate::models::Kind;
use crate::names::plain;
use crate::schedule::{CostFunction, Machine, Problem, WeightSets, Weights};

const FREE_BARRIERS_KEY: &str = "zeroFreeBarriers";
/// rocRoller stores this weight, and never adds it.
const UNUSED_KEY: &str = "isMFMA";
/// rocRoller keeps its memory figures with its weights: the key, the resource, and whether it is the latency.
const MEMORY_KEYS: [(&str, &str, bool); 4] = [
    ("vmemCycles", "vmem", true),
    ("vmemQueueSize", "vmem", false),
    ("dsmemCycles", "lds", true),
    ("dsmemQueueSize", "lds", false),
];

impl Machine {
    /// Reads a machine file, or the built-in one of this name: `gfx90a`, `gfx942` or `gfx950`.
    ///
    /// # Errors
    /// With the file and the line or field at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(&path.as_ref().into())
    }

    pub(crate) fn load(input: &Input) -> Result<Self, Error> {
        read(&input.open_as(Kind::Machine)?)
    }

    /// Changes the latency in cycles and the capacity of a resource, such as `vmem` or `lds`.
    ///
    /// # Errors
    /// If there is no such resource, or a figure is out of range.
    pub fn with_resource(mut self, name: &str, latency_cycles: u32, capacity: u32) -> Result<Self, Error> {
        self.set_figure(name, true, latency_cycles)?;
        self.set_figure(name, false, capacity)?;
        Ok(self)
    }

    fn set_figure(&mut self, name: &str, is_latency: bool, figure: u32) -> Result<(), Error> {
        let advice = suggestion(name, self.resources.keys());
        let unknown = || Error::input(format_args!("the machine has no resource `{name}`; {advice}"));
        let resource = self.resources.get_mut(name).ok_or_else(unknown)?;
        *(if is_latency { &mut resource.latency } else { &mut resource.capacity }) = Some(figure);
        self.validate()
    }
}

pub(super) fn read(source: &Source) -> Result<Machine, Error> {
    source.parse(|text| {
        let mut file: IndexMap<String, Value> = document::yaml(text)?;
        file.iter_mut().filter(|(key, _)| *key != "name").for_each(|(_, value)| tidy(value));
        let machine: Machine = document::typed(file.into_iter().collect())?;
        machine.validate().map(|()| machine)
    })
}

/// Apart from its name, a machine has only whole numbers and words, which may be typed in any way.
fn tidy(value: &mut Value) {
    let whole = |text: &str| number::integer(text).ok().and_then(|number| i64::try_from(number).ok());
    match value {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(entries) => entries.values_mut().for_each(tidy),
        Value::String(text) => {
            *value = whole(text).map_or_else(|| text.trim().to_lowercase().into(), Value::from)
        }
        Value::Number(real) if real.as_f64().is_some_and(|real| real.fract() == 0.0) => {
            *value = whole(&real.to_string()).map_or_else(|| value.clone(), Value::from);
        }
        _ => {}
    }
}

/// The chip in a machine's name.
pub(super) fn chip_of(machine: &Machine) -> Option<String> {
    let name = machine.name.to_lowercase();
    name.split(|c: char| !c.is_ascii_alphanumeric()).find(|word| word.starts_with("gfx")).map(String::from)
}

/// A machine file that does not claim to list every hazard gets the built-in ones of its chip too, or
/// of the chip that the assembly names. Code for that chip needs them, whatever the file says.
pub(super) fn with_all_hazards(mut machine: Machine, named: Option<&str>) -> Result<Machine, Error> {
    let mut chips = chip_of(&machine).into_iter().chain(named.map(String::from));
    if let Some(chip) = chips.find(|chip| !machine.has_all_hazards && Kind::Machine.find(chip).is_some()) {
        let built_in = read(&Source::built_in(Kind::Machine, &chip)?)?;
        machine.hazards.retain(|hazard| !built_in.hazards.contains(hazard));
        machine.hazards.extend(built_in.hazards);
        (machine.xnack, machine.has_all_hazards) = (built_in.xnack, true);
    }
    Ok(machine)
}

/// As in rocRoller, a chip without weights of its own takes those of gfx90a.
pub(super) fn weights_for(machine: &Machine) -> Result<WeightSets, Error> {
    let built_in = |name: &str| Source::built_in(Kind::Weights, &format!("linear-{name}"));
    let read = |source: Source| source.parse(document::yaml::<Weights>);
    Ok(WeightSets {
        linear_weighted: read(
            built_in(&chip_of(machine).unwrap_or_default()).or_else(|_| built_in("gfx90a"))?,
        )?,
        simple: read(built_in("simple")?)?,
        simple_stream_k: read(built_in("simple-stream-k")?)?,
    })
}

/// Sets the weights that a file names, in the problem's cost function if that is linear and
/// otherwise in `linear-weighted`.
pub(crate) fn replace_weights(problem: &mut Problem, input: &Input) -> Result<(), Error> {
    let weights = match problem.cost {
        CostFunction::LinearWeightedSimple => &mut problem.weights.simple,
        CostFunction::LinearWeightedSimpleStreamK => &mut problem.weights.simple_stream_k,
        _ => &mut problem.weights.linear_weighted,
    };
    input.open_as(Kind::Weights)?.parse(|text| {
        // As text, so that a NaN is refused under its key.
        let entries: IndexMap<String, String> = document::yaml(text)?;
        if entries.is_empty() {
            return Err(Error::input("there are no weights; write lines such as `nops: 100`"));
        }
        if let Some(key) = entries.keys().duplicates_by(|key| plain(key)).next() {
            return Err(
                Error::input("this weight is given twice, in two spellings; remove one").in_field(key)
            );
        }
        for (key, value) in &entries {
            set(weights, &mut problem.machine, key, value.trim()).map_err(|error| error.in_field(key))?;
        }
        weights.validate()
    })
}

fn set(weights: &mut Weights, machine: &mut Machine, key: &str, value: &str) -> Result<(), Error> {
    let is_key = |known: &str| plain(known) == plain(key);
    if is_key(FREE_BARRIERS_KEY) {
        weights.zero_free_barriers =
            document::typed(value.to_lowercase().parse().unwrap_or(Value::from(value)))?;
    } else if let Some(&(_, resource, is_latency)) = MEMORY_KEYS.iter().find(|(known, ..)| is_key(known)) {
        machine.set_figure(resource, is_latency, number::whole(value)?.try_into().unwrap_or(u32::MAX))?;
    } else if !is_key(UNUSED_KEY) {
        let mut numbers = weights.by_key();
        let Some(index) = numbers.iter().position(|(known, _)| is_key(known)) else {
            let known = numbers.iter().map(|&(known, _)| known).chain(MEMORY_KEYS.map(|(known, ..)| known));
            let advice = suggestion(key, known.chain([FREE_BARRIERS_KEY]));
            return Err(Error::input(format_args!("there is no such weight; {advice}")));
        };
        let not_a_number = |_| Error::input(format_args!("`{value:.40}` is not a number; write it as 102.5"));
        let is_nan = value.eq_ignore_ascii_case(".nan");
        *numbers[index].1 = if is_nan { f64::NAN } else { value.parse().map_err(not_a_number)? };
    }
    Ok(())
}
