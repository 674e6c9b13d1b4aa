//! Streams as JSON.

use std::borrow::Cow;

use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::lines::Target;
use crate::Error;
use crate::formats::{document, number};
use crate::schedule::{
    self, Class, Counter, Instruction, PerCounter, PerKind, Registers, Stream, require_sizes,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `arch` and `streams`")]
struct File {
    arch: Option<String>,
    #[serde(deserialize_with = "stream_list")]
    streams: Vec<StreamEntry>,
}

fn stream_list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<StreamEntry>, D::Error> {
    schedule::limited_list(from, |stream: &StreamEntry| stream.instructions.len())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `name` and `instructions`")]
struct StreamEntry {
    name: Option<String>,
    #[serde(deserialize_with = "schedule::instruction_list")]
    instructions: Vec<Entry>,
}

/// An [`Instruction`] as people write it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an instruction, with `class`, `defs` and `uses`")]
struct Entry {
    asm: String,
    #[serde(deserialize_with = "class")]
    class: Option<Class>,
    defs: Registers,
    uses: Registers,
    #[serde(deserialize_with = "number::lenient")]
    passes: u32,
    src_a: Registers,
    src_c: Registers,
    f32_inputs: bool,
    hold: bool,
    barrier: bool,
    allocates: PerKind<u32>,
    frees: PerKind<u32>,
    nops: u32,
    wait: PerCounter<Option<u32>>,
    counters: Vec<Counter>,
    /// What a compiler put before the instruction, for reference.
    #[serde(rename = "llc_nops")]
    _llc_nops: IgnoredAny,
    #[serde(rename = "llc_wait")]
    _llc_wait: IgnoredAny,
}

fn class<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Class>, D::Error> {
    #[derive(Deserialize)]
    struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

    let Name(name) = Name::deserialize(from)?;
    let exact = Class::deserialize(serde::de::value::StrDeserializer::<D::Error>::new(&name));
    exact.or_else(|_| schedule::named("class", &name).map_err(D::Error::custom)).map(Some)
}

impl Entry {
    fn into_instruction(self) -> Option<Instruction> {
        let Self {
            asm,
            defs,
            uses,
            passes,
            src_a,
            src_c,
            f32_inputs,
            hold,
            allocates,
            frees,
            nops,
            wait,
            counters,
            ..
        } = self;
        let (class, barrier) = (self.class?, self.barrier || asm.trim() == "s_barrier");
        Some(Instruction {
            asm,
            class,
            defs,
            uses,
            passes,
            src_a,
            src_c,
            f32_inputs,
            hold,
            barrier,
            allocates,
            frees,
            nops,
            wait,
            counters,
            ..Instruction::bare(class)
        })
    }
}

/// Returns the chip, if the file names it, and the streams.
pub(super) fn read(text: &str) -> Result<(Option<Target>, Vec<Stream>), Error> {
    // Counting is far quicker than parsing.
    require_sizes(0, text.matches("\"class\"").count())?;
    let file: File = document::json(text)?;
    let stream = |(index, entry): (usize, StreamEntry)| {
        let name = entry.name.unwrap_or_else(|| format!("stream{index}"));
        let instruction = |(index, entry): (usize, Entry)| {
            let place = || format!("stream `{name}`, instruction {}", index + 1);
            entry.into_instruction().ok_or_else(|| Error::input("`class` is missing").in_field(place()))
        };
        let instructions =
            entry.instructions.into_iter().enumerate().map(instruction).collect::<Result<_, _>>()?;
        let stream = Stream::new(name, instructions);
        stream.validate().map(|()| stream)
    };
    let streams = file.streams.into_iter().enumerate().map(stream).collect::<Result<_, _>>()?;
    // A target may carry features, as in `gfx90a:xnack-`.
    let target = file.arch.map(|arch| arch.to_lowercase()).map(|arch| Target {
        chip: arch.split(':').next().unwrap_or_default().trim().into(),
        is_xnack_off: false,
        is_binding: false,
        line: 1,
    });
    Ok((target, streams))
}
