//! Printing. Results go to standard output, and everything else to standard error.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use comfy_table::{Table, presets};
use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;
use serde_json::json;

use super::exit::{Exit, Failure};

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as one line of JSON, or else what `for_people` makes of it.
    pub fn show<T: Serialize>(self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        let text = if self.json { serde_json::to_string(value)? } else { harmless(&for_people(value)) };
        write(&format!("{}\n", text.trim_end()))
    }

    pub fn show_made(self, path: &Path) -> Result<()> {
        let (file, bytes) = (path.to_string_lossy(), path.metadata()?.len());
        self.show(&json!({"file": file, "bytes": bytes}), |_| format!("Made {file} ({}).", ByteSize(bytes)))
    }

    /// Prints what JSON has in a later result.
    pub fn tell(self, text: &str) -> Result<()> {
        if self.json { Ok(()) } else { write(&harmless(text)) }
    }

    pub fn complain(self, failure: &Failure) {
        match self.json {
            true => note(json!(failure)),
            false => note(format!("error: {failure}")),
        }
    }
}

pub fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Exit::OutputClosed.because("closed", error)),
        result => result.context("cannot write to standard output"),
    }
}

pub fn note(text: impl Display) {
    writeln!(io::stderr(), "{}", harmless(&text.to_string())).ok();
}

/// Users' text and file names must not be able to command the terminal.
pub fn harmless(text: &str) -> String {
    let is_command = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_command, "\u{FFFD}")
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let on_one_line = |row: [String; N]| row.map(|cell| harmless(&cell).replace(['\n', '\t'], " "));
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows.into_iter().map(on_one_line));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    format!("{}\n", table.trim_fmt())
}

pub fn local_time(moment: Timestamp) -> String {
    moment.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The API's word for a variant.
pub fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().replace('_', " ")
}
