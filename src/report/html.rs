//! A page as one HTML file that needs no other.

use html_escape::encode_text;

use super::page::{Block, Cell, Headline, Page, Table};

impl Page {
    pub(crate) fn to_html(&self) -> String {
        let (title, body, version) = (encode_text(&self.title), self.body(), env!("CARGO_PKG_VERSION"));
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{body}\
             <footer>tileplan {version}. A plan's costs are those of a model, not measurements. \
             <code>tileplan-verify</code> proves the plan and the bounds of a JSON result again, or says why it \
             cannot.</footer>\n\
             <script>\n{script}</script>\n</body>\n</html>\n"
        )
    }

    fn body(&self) -> String {
        let element = |tag: &str, text: &str| format!("<{tag}>{}</{tag}>", encode_text(text));
        let show = |block: &Block| match block {
            Block::Heading(text) => element("h2", text),
            Block::Text(text) => element("p", text),
            Block::Listing(text) => element("pre", text),
            Block::Facts(facts) => {
                let pairs = facts.iter().map(|(label, value)| element("dt", label) + &element("dd", value));
                format!("<dl>{}</dl>", pairs.collect::<String>())
            }
            Block::Headlines(headlines) => {
                let tile = |Headline { label, value, detail }: &Headline| {
                    format!(
                        "<div>{}{}{}</div>",
                        element("span", label),
                        element("b", value),
                        element("small", detail)
                    )
                };
                format!("<div class=\"headlines\">{}</div>", headlines.iter().map(tile).collect::<String>())
            }
            Block::Table(table) => table.to_html(),
            Block::Picture(picture) => format!("<figure>{}</figure>", picture.to_html()),
            Block::Section(page) => {
                format!("<details>{}{}</details>", element("summary", &page.title), page.body())
            }
        };
        self.blocks.iter().map(|block| show(block) + "\n").collect()
    }
}

impl Table {
    fn to_html(&self) -> String {
        let numeric = (0..self.header.len()).map(|column| self.is_numeric(column));
        let classes: Vec<_> =
            numeric.map(|is_numeric| if is_numeric { " class=\"number\"" } else { "" }).collect();
        let title =
            |(title, class)| format!("<th{class}><button>{}</button></th>", encode_text::<String>(title));
        let cell = |(cell, class): (&Cell, _)| {
            let value = cell.value.map(|value| format!(" data-value=\"{value:e}\"")).unwrap_or_default();
            format!("<td{class}{value}>{}</td>", encode_text(&cell.text))
        };
        let row = |row: &Vec<Cell>| {
            format!("<tr>{}</tr>\n", row.iter().zip(&classes).map(cell).collect::<String>())
        };
        format!(
            "<div class=\"scroll\"><table>\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody>\n<tfoot>{}</tfoot></table></div>",
            self.header.iter().zip(&classes).map(title).collect::<String>(),
            self.rows.iter().map(row).collect::<String>(),
            self.total.iter().map(row).collect::<String>(),
        )
    }
}
