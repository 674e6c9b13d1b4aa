//! What a report says, apart from how it is shown.

use super::{Picture, figure};
use crate::{Cost, Status, Stop, Summary};

/// Where a page will be shown. A terminal gets the essentials; HTML gets everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Medium {
    Terminal,
    Html,
}

/// Text, or a number that is aligned right and sorts by its value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub(super) text: String,
    pub(super) value: Option<f64>,
}

impl Cell {
    pub(crate) fn number(value: f64, text: String) -> Self {
        Self { text, value: Some(value) }
    }

    pub(crate) fn percent(fraction: f64) -> Self {
        Self::number(fraction, figure::percent(fraction))
    }

    pub(crate) fn energy(picojoules: f64) -> Self {
        Self::number(picojoules, figure::energy(picojoules))
    }

    pub(crate) fn seconds(seconds: f64) -> Self {
        Self::number(seconds, figure::seconds(seconds))
    }
}

macro_rules! cell_from {
    ($($kind:ty: |$value:ident| $cell:expr;)*) => {$(
        impl From<$kind> for Cell {
            fn from($value: $kind) -> Self {
                $cell
            }
        }
    )*};
}
cell_from! {
    String: |text| Self { text, value: None };
    &str: |text| text.to_string().into();
    &String: |text| text.clone().into();
    Status: |status| status.to_string().into();
    u64: |value| Self::number(value as f64, figure::count(value));
    u32: |value| u64::from(value).into();
    usize: |value| (value as u64).into();
    f64: |value| Self::number(value, figure::real(value));
    Cost: |value| Self::number(value.as_f64(), figure::cost(value));
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| "-".into(), Into::into)
    }
}

/// A row of [`Cell`]s from values of any of their types.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { vec![$($crate::report::Cell::from($value)),*] };
}
pub(crate) use cells;

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// Stays last when the rows are sorted.
    pub(super) total: Option<Vec<Cell>>,
}

impl Table {
    pub(crate) fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { header: header.into_iter().map(|title| title.to_string()).collect(), ..Self::default() }
    }

    pub(crate) fn row(&mut self, cells: Vec<Cell>) {
        self.rows.push(cells);
    }

    pub(crate) fn total(&mut self, cells: Vec<Cell>) {
        self.total = Some(cells);
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row.get(column).is_some_and(|cell| cell.value.is_some()))
    }
}

/// A figure that is shown large, with what explains it.
pub(super) struct Headline {
    pub(super) label: String,
    pub(super) value: String,
    pub(super) detail: String,
}

pub(super) enum Block {
    Heading(String),
    Text(String),
    /// Labels with their values.
    Facts(Vec<(String, String)>),
    Headlines(Vec<Headline>),
    Table(Table),
    /// Lines whose spacing matters.
    Listing(String),
    /// Shown in HTML only.
    Picture(Picture),
    /// Closed at first in HTML.
    Section(Page),
}

/// All text on a page is plain text: the media escape it.
pub(crate) struct Page {
    pub(super) title: String,
    pub(super) blocks: Vec<Block>,
}

impl Page {
    pub(crate) fn new(title: impl ToString) -> Self {
        Self { title: title.to_string(), blocks: Vec::new() }
    }

    fn add(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    pub(crate) fn heading(&mut self, heading: impl ToString) -> &mut Self {
        self.add(Block::Heading(heading.to_string()))
    }

    pub(crate) fn text(&mut self, paragraph: impl ToString) -> &mut Self {
        self.add(Block::Text(paragraph.to_string()))
    }

    /// Joins the facts just before it, if there are any.
    pub(crate) fn fact(&mut self, label: impl ToString, value: impl ToString) -> &mut Self {
        let fact = (label.to_string(), value.to_string());
        match self.blocks.last_mut() {
            Some(Block::Facts(facts)) => facts.push(fact),
            _ => self.blocks.push(Block::Facts(vec![fact])),
        }
        self
    }

    /// Joins the headlines just before it, if there are any. `detail` may be empty.
    pub(crate) fn headline(&mut self, label: &str, value: impl ToString, detail: impl ToString) -> &mut Self {
        let headline = Headline { label: label.into(), value: value.to_string(), detail: detail.to_string() };
        match self.blocks.last_mut() {
            Some(Block::Headlines(headlines)) => headlines.push(headline),
            _ => self.blocks.push(Block::Headlines(vec![headline])),
        }
        self
    }

    pub(crate) fn table(&mut self, table: Table) -> &mut Self {
        self.add(Block::Table(table))
    }

    pub(crate) fn listing(&mut self, lines: impl ToString) -> &mut Self {
        self.add(Block::Listing(lines.to_string()))
    }

    pub(crate) fn picture(&mut self, picture: Picture) -> &mut Self {
        self.add(Block::Picture(picture))
    }

    pub(crate) fn section(&mut self, section: Self) -> &mut Self {
        self.add(Block::Section(section))
    }

    /// The facts that every result opens with. `objective` is what the planner calls it.
    pub(crate) fn summary(&mut self, objective: &str, summary: &Summary) -> &mut Self {
        let with_unit = |cost: Cost| match summary.unit.as_str() {
            "seconds" => figure::seconds(cost.as_f64()),
            unit => format!("{} {unit}", figure::cost(cost)),
        };
        let stop = match summary.stopped_by {
            Some(Stop::TimeLimit) => ", stopped at the time limit",
            Some(Stop::WorkLimit) => ", stopped at the work limit",
            Some(Stop::Interrupt) => ", interrupted",
            None => "",
        };
        self.fact("status", format_args!("{}{stop}", summary.status));
        if let Some(reason) = &summary.reason {
            self.fact("reason", reason);
        }
        if let Some(cost) = summary.objective {
            self.fact(objective, with_unit(cost));
        }
        if let (Some(bound), Some(by)) = (summary.lower_bound, summary.bound_by) {
            let gap =
                summary.gap().filter(|&gap| gap > 0.0).map(|gap| format!(", gap {}", figure::percent(gap)));
            self.fact(
                "lower bound",
                format_args!("{} (by {by}){}", with_unit(bound), gap.unwrap_or_default()),
            );
        }
        self.fact("engine", format_args!("{}, {}", summary.engine, figure::seconds(summary.seconds)))
    }

    /// Ends a page with what else the user should know.
    pub(crate) fn notes(&mut self, notes: impl IntoIterator<Item = impl std::fmt::Display>) -> &mut Self {
        notes.into_iter().fold(self, |page, note| page.text(format_args!("Note: {note}")))
    }
}
