//! The chips of a sweep, what each must run, and the limits on the answer.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::formats::map::hardware::edit::Edit;
use crate::map::Hardware;
use crate::map::hardware::scaling::Scaling;

pub(crate) const MOST_CHIPS: usize = 100_000;

/// Values by key, as the space file has them.
pub(crate) type Values = IndexMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Space {
    pub(crate) name: String,
    /// The hardware files that are varied. Their names differ.
    pub(crate) bases: Vec<Hardware>,
    pub(crate) vary: IndexMap<String, Vec<String>>,
    pub(crate) points: Vec<Values>,
    pub(crate) ties: Vec<Tie>,
    pub(crate) scaling: Scaling,
    /// Energy for each cycle and unit of area.
    pub(crate) leakage: f64,
    pub(crate) workloads: Vec<Load>,
    pub(crate) limits: Limits,
    /// In percent, rising.
    pub(crate) slacks: Vec<f64>,
}

/// `key` is `factor` times the value of `source`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tie {
    pub(crate) key: String,
    pub(crate) factor: f64,
    pub(crate) source: String,
}

/// A network, with its weight in the totals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Load {
    pub(crate) name: String,
    pub(crate) count: f64,
    /// Of one run.
    pub(crate) max_latency: Option<Span>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Span {
    Cycles(f64),
    Seconds(f64),
}

impl Span {
    /// A space with a span in seconds has a clock for every chip.
    pub(crate) fn cycles(self, clock_mhz: Option<f64>) -> f64 {
        match self {
            Self::Cycles(cycles) => cycles,
            Self::Seconds(seconds) => {
                clock_mhz.map_or(f64::INFINITY, |clock| (seconds * clock * 1e6).round())
            }
        }
    }
}

/// On the totals of a chip and plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) area: Option<f64>,
    pub(crate) latency: Option<Span>,
    pub(crate) energy: Option<f64>,
    /// The mean, in watts.
    pub(crate) power: Option<f64>,
}

/// What one of a chip's plans is the best for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Goal {
    Latency,
    /// The least energy within this many percent of the least latency.
    Slack(f64),
    Energy,
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latency => f.write_str("latency"),
            Self::Slack(percent) => write!(f, "slack {percent}%"),
            Self::Energy => f.write_str("energy"),
        }
    }
}

/// One point of the space.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Chip {
    /// The name of its base.
    pub(crate) hardware: String,
    /// Without the tied keys, which follow from these.
    pub(crate) values: Values,
}

impl Chip {
    /// Tells it from the other chips of any space with the same bases.
    pub(crate) fn name(&self) -> String {
        let values = self.values.iter().sorted().map(|(key, value)| format!(" {key}={value}"));
        self.hardware.clone() + &values.collect::<String>()
    }
}

impl Space {
    /// From the fastest plan to the most frugal.
    pub(crate) fn goals(&self) -> Vec<Goal> {
        let slacks = self.slacks.iter().map(|&percent| Goal::Slack(percent));
        [Goal::Latency].into_iter().chain(slacks).chain([Goal::Energy]).collect()
    }

    /// The keys that `vary` and `points` give values.
    pub(crate) fn keys(&self) -> Vec<&String> {
        self.vary.keys().chain(self.points.iter().flat_map(IndexMap::keys)).unique().collect()
    }

    /// Points that set a varied key cannot multiply with the lists, so they are further chips.
    fn are_points_extra(&self) -> bool {
        self.points.iter().flat_map(IndexMap::keys).any(|key| self.vary.contains_key(key))
    }

    /// The chips, each once, in the file's order.
    pub(crate) fn chips(&self) -> Result<Vec<Chip>, Error> {
        let (grid, points) =
            (self.vary.values().map(|values| values.len() as f64).product::<f64>(), self.points.len());
        let each = if self.are_points_extra() { grid + points as f64 } else { grid * points.max(1) as f64 };
        Error::if_above_limit("the number of chips", each * self.bases.len() as f64, MOST_CHIPS as f64)?;

        let mut combinations = if self.points.is_empty() || self.are_points_extra() {
            vec![Values::new()]
        } else {
            self.points.clone()
        };
        for (key, values) in &self.vary {
            let extended = combinations.iter().cartesian_product(values).map(|(start, value)| {
                start.clone().into_iter().chain([(key.clone(), value.clone())]).collect()
            });
            combinations = extended.collect();
        }
        if self.are_points_extra() {
            combinations.extend(self.points.iter().cloned());
        }
        let chip = |(base, values): (&Hardware, &Values)| Chip {
            hardware: base.name.clone(),
            values: values.clone(),
        };
        Ok(self.bases.iter().cartesian_product(&combinations).map(chip).unique_by(Chip::name).collect())
    }

    /// Whether every list of `vary` is at one of its ends.
    pub(crate) fn is_corner(&self, chip: &Chip) -> bool {
        let is_end = |(key, values): (&String, &Vec<String>)| {
            [values.first(), values.last()].contains(&chip.values.get(key))
        };
        !self.vary.is_empty() && self.vary.iter().all(is_end)
    }

    /// The chip's accelerator, with its tied keys set and its costs scaled.
    pub(crate) fn hardware(&self, chip: &Chip) -> Result<Hardware, Error> {
        let build = || {
            let base = self.bases.iter().find(|base| base.name == chip.hardware);
            let base = base.ok_or_else(|| Error::input("the space has no such hardware"))?;
            let mut edits = chip.values.iter().map(|(key, value)| Edit::new(key, value)).collect_vec();
            for Tie { key, factor, source } in &self.ties {
                let so_far = base.scaled(&edits, &Scaling::new())?;
                let not_a_number =
                    || Error::input(format_args!("`{source}` is not a number")).in_field("tie");
                let value = so_far.number(base.key(source)?).ok_or_else(not_a_number)?;
                edits.push(Edit::new(key, base.key(key)?.text(factor * value)));
            }
            base.scaled(&edits, &self.scaling)
        };
        build().map_err(|error| error.in_field(format_args!("chip `{}`", chip.name())))
    }

    /// The most cycles that one run of a workload may take. A limit on the total is one too, if
    /// there is no other workload.
    pub(crate) fn deadline(&self, load: &Load, clock_mhz: Option<f64>) -> Option<u64> {
        let own = load.max_latency.map(|span| span.cycles(clock_mhz));
        let whole = self.limits.latency.filter(|_| self.workloads.len() == 1);
        own.into_iter()
            .chain(whole.map(|span| span.cycles(clock_mhz) / load.count))
            .reduce(f64::min)
            .map(|cycles| cycles as u64)
    }

    /// The rules by which costs follow the varied keys, in words, each with the part that it is about.
    pub(crate) fn rules(&self) -> Vec<(String, String)> {
        let mut rules = IndexMap::new();
        let changed = self.keys().into_iter().chain(self.ties.iter().map(|tie| &tie.key)).collect_vec();
        for base in &self.bases {
            for (index, memory) in base.memories.iter().enumerate() {
                let rule = self.scaling.get(&memory.name);
                if rule.is_some()
                    || changed.iter().any(|key| base.key(key).is_ok_and(|key| key.resizes(index)))
                {
                    rules
                        .entry(&memory.name)
                        .or_insert_with(|| rule.cloned().unwrap_or_default().describe(base.is_top(index)));
                }
            }
        }
        let mut lines = rules.into_iter().map(|(memory, rule)| (memory.clone(), rule)).collect_vec();
        let array =
            "a multiplier keeps its energy and area; memories multiply with the axes that they do not serve";
        lines.push(("array".into(), array.into()));
        lines.extend(
            self.ties.iter().map(|Tie { key, factor, source }| (key.clone(), format!("{factor} × {source}"))),
        );
        let leakage = match self.leakage {
            0.0 => "none, so an idle array is free".into(),
            energy => format!("{energy} pJ for each cycle and mm²"),
        };
        lines.push(("leakage".into(), leakage));
        lines
    }
}
