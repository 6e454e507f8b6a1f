//! Glossaries as CSV, TSV and JSON.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use super::{Glossary, GlossaryError};
use crate::text::{Lang, Pair, lang_names::is_name_of, read_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum GlossaryFormat {
    Csv,
    Tsv,
    Json,
}

impl Glossary {
    /// Reads a file. Without a `format` its content decides. A header row that names the languages of `pair`
    /// decides which column is which.
    pub fn parse(file: &[u8], format: Option<GlossaryFormat>, pair: Pair) -> Result<Self, GlossaryError> {
        let text = read_text(file, Some(pair.target)).map_err(malformed)?;
        let entries = match format.unwrap_or_else(|| format_of(&text)) {
            GlossaryFormat::Json => serde_json::from_str::<Entries>(&text).map_err(malformed)?.0,
            GlossaryFormat::Tsv => read_table(&text, b'\t', pair)?,
            GlossaryFormat::Csv => read_table(&text, b',', pair).or_else(|error| {
                // Spreadsheets save semicolons where the comma is the decimal mark.
                read_table(&text, b';', pair).map_err(|_| error)
            })?,
        };
        if entries.is_empty() { Err(GlossaryError::Empty) } else { Self::new(entries) }
    }

    /// The file that [`Self::parse`] reads back.
    pub fn to_file(&self, format: GlossaryFormat) -> Vec<u8> {
        let rows = self.entries();
        match format {
            GlossaryFormat::Json => serde_json::to_vec(self).expect("strings can be written"),
            GlossaryFormat::Tsv => {
                rows.map(|(source, target)| format!("{source}\t{target}\n")).collect::<String>().into()
            }
            GlossaryFormat::Csv => {
                let mut writer = csv::Writer::from_writer(vec![]);
                rows.for_each(|row| writer.write_record([row.0, row.1].map(as_cell)).expect("memory takes any row"));
                writer.into_inner().expect("memory takes any row")
            }
        }
    }
}

/// A spreadsheet would run a cell that starts like a formula. Reading a glossary drops the tab again.
fn as_cell(term: &str) -> String {
    if term.starts_with(['=', '+', '-', '@']) { format!("\t{term}") } else { term.into() }
}

fn format_of(text: &str) -> GlossaryFormat {
    match text.trim_start().starts_with(['{', '[']) {
        true => GlossaryFormat::Json,
        false
            if text
                .lines()
                .filter(|line| !line.trim().is_empty())
                .all(|line| line.trim().contains('\t') && !line.contains(",\t")) =>
        {
            GlossaryFormat::Tsv
        }
        false => GlossaryFormat::Csv,
    }
}

fn malformed(error: impl fmt::Display) -> GlossaryError {
    GlossaryError::Malformed(error.to_string())
}

fn read_table(text: &str, delimiter: u8, pair: Pair) -> Result<Vec<(String, String)>, GlossaryError> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).quoting(delimiter != b'\t').has_headers(false).flexible(true).trim(csv::Trim::All);
    let (languages, mut rows) = ([pair.source, pair.target].map(Some), vec![]);
    for record in builder.from_reader(text.as_bytes()).records() {
        let record = record.map_err(malformed)?;
        let width = record.iter().collect::<Vec<_>>().iter().rposition(|cell| !cell.is_empty()).map(|last| last + 1);
        match width {
            None => continue,
            Some(2) => {}
            // DeepL's files may name each row's languages, and hold rows for several pairs.
            Some(4) if [2, 3].map(|column| record[column].parse().ok()) == languages => {}
            Some(4) if record.iter().skip(2).all(|cell| cell.parse::<Lang>().is_ok()) => continue,
            Some(_) => return Err(GlossaryError::Columns(record.position().map_or(0, csv::Position::line))),
        }
        rows.push((record[0].to_owned(), record[1].to_owned()));
    }
    Ok(without_header(rows, pair))
}

fn without_header(mut rows: Vec<(String, String)>, pair: Pair) -> Vec<(String, String)> {
    let Some((first, second)) = rows.first().map(|(first, second)| (first.to_lowercase(), second.to_lowercase()))
    else {
        return rows;
    };
    let is_source = |cell: &str| is_name_of(pair.source, cell) || ["source", "source term", "term"].contains(&cell);
    let is_target =
        |cell: &str| is_name_of(pair.target, cell) || ["target", "target term", "translation"].contains(&cell);
    if is_source(&first) && is_target(&second) {
        rows.remove(0);
    } else if is_target(&first) && is_source(&second) {
        rows = rows.into_iter().skip(1).map(|(target, source)| (source, target)).collect();
    }
    rows
}

impl<'de> Deserialize<'de> for Glossary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Entries::deserialize(deserializer)?.0).map_err(de::Error::custom)
    }
}

/// Unlike a map, it keeps a repeated key, so that a contradiction is found.
#[derive(Default)]
struct Entries(Vec<(String, String)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"{"term": "translation"} or [{"source": "term", "target": "translation"}]"#)
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Entry {
            source: String,
            target: String,
        }
        while let Some(Entry { source, target }) = list.next_element()? {
            self.0.push((source, target));
        }
        Ok(self)
    }
}
