//! Equal layers as one row, named after their modules.

use indexmap::IndexMap;
use itertools::Itertools;

use super::figure;
use super::layers::name_of;
use super::page::Medium;
use crate::Outcome;
use crate::map::{Metrics, Problem};

const MOST_ROWS_IN_A_TERMINAL: usize = 20;
const MOST_ROWS_IN_HTML: usize = 40;
/// Of the words that differ at one place of a name, and of the patterns in one name.
const MOST_ALTERNATIVES: usize = 3;
/// A few numbers tell one stage of a network from the next; more stand for all its blocks.
const MOST_IN_A_RANGE: usize = 8;

/// Layers with the same loop nest, or all that a short table leaves out.
pub(super) struct Group<'a> {
    pub(super) name: String,
    pub(super) layers: Vec<&'a Outcome<Problem>>,
}

impl<'a> Group<'a> {
    /// The rows of a table: one for each layer, or else a short list.
    pub(super) fn rows(layers: &'a [Outcome<Problem>], medium: Medium, all_layers: bool) -> Vec<Self> {
        match medium {
            _ if all_layers => layers.iter().map(|layer| Self::new(vec![layer])).collect(),
            Medium::Terminal => Self::slowest(layers, MOST_ROWS_IN_A_TERMINAL),
            Medium::Html => Self::slowest(layers, MOST_ROWS_IN_HTML),
        }
    }

    /// All groups, in the order of their first layers.
    pub(super) fn all(layers: &'a [Outcome<Problem>]) -> Vec<Self> {
        let mut by_nest = IndexMap::<_, Vec<_>>::new();
        for layer in layers {
            by_nest.entry(format!("{:?}", layer.problem.layer)).or_default().push(layer);
        }
        by_nest.into_values().map(Self::new).collect()
    }

    /// At most so many rows. Past that the last stands for all but the slowest groups.
    pub(super) fn slowest(layers: &'a [Outcome<Problem>], most_rows: usize) -> Vec<Self> {
        let groups = Self::all(layers);
        if groups.len() <= most_rows {
            return groups;
        }
        let mut ranked = groups.into_iter().enumerate().collect_vec();
        ranked.sort_by(|(_, a), (_, b)| b.rank().total_cmp(&a.rank()));
        let others =
            ranked.split_off(most_rows - 1).into_iter().flat_map(|(_, group)| group.layers).collect_vec();
        let rest =
            Self { name: format!("{} other layers", figure::count(others.len() as u64)), layers: others };
        ranked
            .into_iter()
            .sorted_by_key(|&(position, _)| position)
            .map(|(_, group)| group)
            .chain([rest])
            .collect()
    }

    fn new(layers: Vec<&'a Outcome<Problem>>) -> Self {
        Self { name: pattern(&layers.iter().map(|layer| name_of(layer)).collect_vec()), layers }
    }

    /// Those of its layers that also have one plan, together.
    pub(super) fn split_by_plan(self) -> Vec<Self> {
        let mut by_plan = IndexMap::<_, Vec<_>>::new();
        for layer in self.layers {
            let latency = layer.metrics.as_ref().map(|metrics| metrics.latency.to_bits());
            by_plan.entry((format!("{:?}", layer.plan), latency)).or_default().push(layer);
        }
        by_plan.into_values().map(Self::new).collect()
    }

    /// Its name, with its count where that is not plain.
    pub(super) fn label(&self) -> String {
        let is_one_nest = self.layers.iter().map(|layer| &layer.problem.layer).all_equal();
        if self.runs() > 1 && is_one_nest {
            format!("{} ×{}", self.name, self.runs())
        } else {
            self.name.clone()
        }
    }

    /// Its cycles. A group without a plan ranks first.
    pub(super) fn rank(&self) -> f64 {
        self.sum(|metrics| metrics.latency).unwrap_or(f64::INFINITY)
    }

    /// How often its layers run in all.
    pub(super) fn runs(&self) -> u64 {
        self.layers.iter().fold(0, |runs, layer| layer.summary.runs().saturating_add(runs))
    }

    /// A figure over all runs. `None` if a layer has no plan.
    pub(super) fn sum(&self, figure: impl Fn(&Metrics) -> f64) -> Option<f64> {
        self.layers
            .iter()
            .map(|layer| Some(layer.summary.runs() as f64 * figure(layer.metrics.as_ref()?)))
            .sum()
    }

    /// The text that holds for the most cycles, with a mark if it does not hold for all.
    pub(super) fn prevailing(&self, text: impl Fn(&Outcome<Problem>) -> String) -> String {
        let mut cycles = IndexMap::<String, f64>::new();
        for layer in &self.layers {
            let latency = layer.metrics.as_ref().map_or(0.0, |metrics| metrics.latency);
            *cycles.entry(text(layer)).or_default() += layer.summary.runs() as f64 * latency;
        }
        let more = if cycles.len() > 1 { ", …" } else { "" };
        cycles
            .into_iter()
            .rev()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(text, _)| text + more)
            .unwrap_or_default()
    }

    pub(super) fn limited_by(&self) -> String {
        self.prevailing(|layer| {
            layer.metrics.as_ref().map(|metrics| metrics.limited_by.clone()).unwrap_or_default()
        })
    }
}

/// Runs of digits, runs of letters, and the other characters one by one.
fn words(name: &str) -> Vec<&str> {
    let class = |c: char| (c.is_ascii_digit(), c.is_alphabetic());
    let pairs = name.char_indices().tuple_windows();
    let starts =
        pairs.filter(|&((_, a), (_, b))| class(a) != class(b) || !b.is_alphanumeric()).map(|(_, (at, _))| at);
    [0].into_iter()
        .chain(starts)
        .chain([name.len()])
        .tuple_windows()
        .map(|(from, to)| &name[from..to])
        .collect()
}

/// One name for several, such as `layers.*.attention.{q,o}_proj`.
fn pattern(names: &[&str]) -> String {
    let mut by_length = IndexMap::<usize, Vec<Vec<&str>>>::new();
    for words in names.iter().map(|name| words(name)) {
        by_length.entry(words.len()).or_default().push(words);
    }
    let listed = |items: Vec<String>, separator: &str| {
        let more = (items.len() > MOST_ALTERNATIVES).then(|| "…".to_string());
        items.into_iter().take(MOST_ALTERNATIVES).chain(more).join(separator)
    };
    let merged = |(length, alike): (usize, Vec<Vec<&str>>)| -> String {
        let place = |at: usize| match &alike.iter().map(|words| words[at]).unique().collect_vec()[..] {
            [only] => only.to_string(),
            several
                if several.len() > MOST_ALTERNATIVES
                    && several.iter().all(|word| word.parse::<u64>().is_ok()) =>
            {
                let (first, last) = (several[0], several[several.len() - 1]);
                if several.len() > MOST_IN_A_RANGE { "*".into() } else { format!("{{{first}…{last}}}") }
            }
            several => format!("{{{}}}", listed(several.iter().map(|word| word.to_string()).collect(), ",")),
        };
        (0..length).map(place).collect()
    };
    listed(by_length.into_iter().map(merged).collect(), ", ")
}

#[cfg(test)]
mod tests {
    use super::pattern;

    #[test]
    fn a_group_is_named_after_its_modules() {
        let names = ["layers.0.attn.q_proj", "layers.0.attn.o_proj", "layers.11.attn.q_proj"];
        assert_eq!(pattern(&names), "layers.{0,11}.attn.{q,o}_proj");
        assert_eq!(pattern(&["b8", "b9", "b10", "b11"]), "b{8…11}");
        assert_eq!(pattern(&["res2a_1", "res2b_2", "head"]), "res2{a,b}_{1,2}, head");
        assert_eq!([pattern(&["畳み/é 1"]), pattern(&[""])], ["畳み/é 1", ""]);
    }
}
