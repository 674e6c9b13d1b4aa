//! A plan as MiniMalloc's table: its columns in its order, the optional ones only where they say something.

use std::fmt::{self, Write};
use std::ops::Range;

use itertools::Itertools;

use super::cells::guarded;
use super::inside;
use crate::Error;
use crate::place::{Buffer, Gap, Plan, Problem, USUAL_ACCESSES};

fn gap_text(gap: &Gap) -> String {
    let window = gap.window.as_ref().map(|Range { start, end }| format!("@{start}:{end}"));
    format!("{}-{}{}", gap.lower, gap.upper, window.unwrap_or_default())
}

pub(crate) fn write_table(problem: &Problem, plan: &Plan) -> Result<Vec<u8>, Error> {
    type Cell<'a> = &'a dyn Fn(&mut String, usize, &Buffer) -> fmt::Result;
    let any = |is_set: fn(&Buffer) -> bool| problem.buffers.iter().any(is_set);
    let columns: [(&str, bool, Cell); 11] = [
        ("id", true, &|cell, _, buffer| cell.write_str(&guarded(&buffer.id))),
        ("lower", true, &|cell, _, buffer| write!(cell, "{}", buffer.lower)),
        ("upper", true, &|cell, _, buffer| write!(cell, "{}", buffer.upper)),
        ("size", true, &|cell, _, buffer| write!(cell, "{}", buffer.size)),
        ("alignment", any(|buffer| buffer.alignment != 1), &|cell, _, buffer| {
            write!(cell, "{}", buffer.alignment)
        }),
        ("hint", any(|buffer| buffer.hint.is_some()), &|cell, _, buffer| {
            write!(cell, "{}", buffer.hint.map_or(-1, i128::from))
        }),
        ("gaps", any(|buffer| !buffer.gaps.is_empty()), &|cell, _, buffer| {
            write!(cell, "{}", buffer.gaps.iter().map(gap_text).format(" "))
        }),
        ("inside", problem.is_nested(), &|cell, _, buffer| {
            let text = buffer.inside.as_ref().map(|inside| inside::text(&problem.buffers, inside));
            cell.write_str(&guarded(&text.unwrap_or_default()))
        }),
        ("accesses", any(|buffer| buffer.accesses != USUAL_ACCESSES), &|cell, _, buffer| {
            write!(cell, "{}", buffer.accesses)
        }),
        ("pool", !problem.pools.is_empty(), &|cell, index, _| {
            cell.write_str(&guarded(&problem.pools[plan.pools[index]].name))
        }),
        ("offset", true, &|cell, index, _| write!(cell, "{}", plan.offsets[index])),
    ];
    let columns = columns.iter().filter(|column| column.1).collect_vec();
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|column| column.0)).map_err(Error::input)?;
    let (mut row, mut cell) = (csv::ByteRecord::new(), String::new());
    for (index, buffer) in problem.buffers.iter().enumerate() {
        row.clear();
        for (_, _, fill) in &columns {
            cell.clear();
            fill(&mut cell, index, buffer).map_err(Error::input)?;
            row.push_field(cell.as_bytes());
        }
        writer.write_byte_record(&row).map_err(Error::input)?;
    }
    writer.into_inner().map_err(Error::input)
}
