//! CSV and TSV.

use std::io::Read;

use csv::StringRecord;

use super::{
    columns::{self, Column},
    dialect::{Dialect, used_width},
    plain,
};
use crate::text::upload::{
    DropReason, ReadError,
    collector::Collector,
    encoding::Text,
    limits::{self, Meter},
};

pub fn read(text: Text<impl Read>, out: &mut Collector) -> Result<(), ReadError> {
    let dialect = Dialect::of(&text.head, out.options.column.as_deref());
    if dialect.sample().is_empty() {
        return Ok(());
    }
    let chosen = columns::choose(&as_columns(&dialect), out.options)?;
    let meter = Meter::new(limits::RECORD);
    let rows = dialect.reader(meter.watch(text)).into_records().inspect(|_| meter.reset());
    let filled = rows.filter(|row| !row.as_ref().is_ok_and(|row| used_width(row) == 0));
    for row in filled.skip(dialect.leading_rows) {
        let row = row.map_err(refusal)?;
        // Tables that were pasted together repeat their header.
        if dialect.header.as_ref() != Some(&row) {
            out.begin_variants()?;
            for &(index, lang) in &chosen {
                out.declare(lang);
                read_cell(&row, index, &dialect, out)?;
            }
        }
    }
    Ok(())
}

fn as_columns(dialect: &Dialect) -> Vec<Column<'_>> {
    let column = |index| {
        let name = dialect.header.as_ref().map(|header| header[index].trim()).filter(|name| !name.is_empty());
        let cells = dialect.sample().iter().filter_map(|row| row.get(index)).collect();
        Column { name: name.map_or_else(|| (index + 1).to_string(), str::to_owned), cells }
    };
    (0..dialect.width).map(column).collect()
}

fn read_cell(row: &StringRecord, index: usize, dialect: &Dialect, out: &mut Collector) -> Result<(), ReadError> {
    let (used, delimiter) = (used_width(row), char::from(dialect.delimiter));
    if index >= row.len() {
        out.count_drop(DropReason::Junk);
    } else if used <= dialect.width {
        plain::read_block(&row[index], out)?;
    } else if index + 1 == dialect.width {
        // The last column's text has delimiters that nobody quoted.
        let parts: Vec<_> = row.iter().take(used).skip(index).collect();
        plain::read_block(&parts.join(&delimiter.to_string()), out)?;
    } else {
        let line = row.position().map_or(0, csv::Position::line);
        return Err(ReadError::Malformed(format!(
            "line {line} has {used} cells, not {}; put quotes around text that contains {delimiter:?}",
            dialect.width
        )));
    }
    Ok(())
}

fn refusal(error: csv::Error) -> ReadError {
    let message = format!("the table cannot be read ({error}); save it again as CSV");
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        _ => ReadError::Malformed(message),
    }
}
