//! A page as plain text.

use comfy_table::{CellAlignment, ContentArrangement, LineStyle, TableStyle};
use itertools::Itertools;

use super::page::{Block, Headline, Page, Table};

/// Users' text without the control characters that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

impl Page {
    pub(crate) fn to_text(&self) -> String {
        let mut text = format!("{}\n", self.title);
        let mut follows_heading = false;
        for block in &self.blocks {
            let shown = match block {
                Block::Heading(line) | Block::Text(line) | Block::Listing(line) => {
                    line.trim_end().to_string()
                }
                Block::Facts(facts) => aligned(facts),
                Block::Headlines(headlines) => {
                    let fact = |Headline { label, value, detail }: &Headline| {
                        (
                            label.clone(),
                            if detail.is_empty() { value.clone() } else { format!("{value}: {detail}") },
                        )
                    };
                    aligned(&headlines.iter().map(fact).collect_vec())
                }
                Block::Table(table) => table.to_text(),
                Block::Section(page) => page.to_text().trim_end().to_string(),
                Block::Picture(_) => continue,
            };
            text.extend([if follows_heading { "" } else { "\n" }, &shown, "\n"]);
            follows_heading = matches!(block, Block::Heading(_));
        }
        printable(&text)
    }
}

fn aligned(facts: &[(String, String)]) -> String {
    let width = facts.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    facts.iter().map(|(label, value)| format!("{label:width$}  {value}")).join("\n")
}

impl Table {
    fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('-')));
        table.set_content_arrangement(ContentArrangement::Dynamic).set_header(&self.header);
        for row in self.rows.iter().chain(&self.total) {
            table.add_row(row.iter().map(|cell| printable(&cell.text)));
        }
        let last = self.header.len().saturating_sub(1);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, if index == last { 0 } else { 2 }));
            // Only text may wrap in a narrow terminal.
            if self.is_numeric(index) {
                column.set_cell_alignment(CellAlignment::Right);
                column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
            }
        }
        table.trim_fmt()
    }
}
