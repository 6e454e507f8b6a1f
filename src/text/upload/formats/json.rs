//! JSON Lines, and a JSON array of the same records.

use std::{
    collections::BTreeMap,
    io::{self, BufReader, Read},
};

use serde_json::Deserializer;

use super::{
    columns::{self, Column},
    json_value::Value,
    plain,
};
use crate::text::{
    Lang,
    upload::{
        DropReason, ReadError,
        collector::Collector,
        limits::{self, Meter},
    },
};

/// The field is chosen from so many records, or from as many as fit in so many bytes.
const SAMPLE_RECORDS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;

/// Strings with their paths, such as `translation.de`.
type Record = Vec<(String, String)>;

pub fn read(text: impl Read, out: &mut Collector) -> Result<(), ReadError> {
    let meter = Meter::new(limits::RECORD);
    let values = Deserializer::from_reader(BufReader::new(meter.watch(text))).into_iter::<Value>();
    let mut records = values.inspect(|_| meter.reset()).flat_map(|value| match value {
        Ok(Value::Array(items)) => items.into_iter().map(|item| Ok(flatten(item))).collect(),
        single => vec![single.map(flatten).map_err(refusal)],
    });
    let sample = take_sample(&mut records)?;
    if sample.is_empty() {
        return Ok(());
    }
    let columns = as_columns(&sample);
    let chosen = columns::choose(&columns, out.options)?;
    let fields: Vec<_> = chosen.into_iter().map(|(index, lang)| (columns[index].name.clone(), lang)).collect();
    sample.into_iter().map(Ok).chain(records).try_for_each(|record| Ok(read_record(&record?, &fields, out)?))
}

fn read_record(record: &Record, fields: &[(String, Option<Lang>)], out: &mut Collector) -> io::Result<()> {
    let lang_of = |path: &String| fields.iter().find(|(field, _)| field == path).map(|(_, lang)| *lang);
    let texts: Vec<_> = record.iter().filter_map(|(path, text)| Some((lang_of(path)?, text))).collect();
    if texts.is_empty() {
        out.count_drop(DropReason::Junk);
    }
    // Nothing says which string of a list translates which.
    let has_list = fields.iter().any(|(field, _)| record.iter().filter(|(path, _)| path == field).count() > 1);
    if has_list {
        out.end_variants()?;
    } else {
        out.begin_variants()?;
    }
    texts.into_iter().try_for_each(|(lang, text)| {
        out.declare(lang);
        plain::read_block(text, out)
    })
}

fn take_sample(records: impl Iterator<Item = Result<Record, ReadError>>) -> Result<Vec<Record>, ReadError> {
    let (mut sample, mut bytes) = (Vec::new(), 0);
    for record in records.take(SAMPLE_RECORDS) {
        let record = record?;
        bytes += record.iter().map(|(path, text)| path.len() + text.len()).sum::<usize>();
        sample.push(record);
        if bytes > SAMPLE_BYTES {
            break;
        }
    }
    Ok(sample)
}

fn as_columns(sample: &[Record]) -> Vec<Column<'_>> {
    let mut cells = BTreeMap::<&str, Vec<&str>>::new();
    for (path, text) in sample.iter().flatten() {
        cells.entry(path).or_default().push(text);
    }
    cells.into_iter().map(|(path, cells)| Column { name: path.to_owned(), cells }).collect()
}

fn flatten(value: Value) -> Record {
    fn visit(value: Value, path: &str, record: &mut Record) {
        match value {
            Value::String(text) => record.push((path.to_owned(), text)),
            Value::Array(items) => items.into_iter().for_each(|item| visit(item, path, record)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    // A path is copied for each string under it, so it is kept short.
                    let path = format!("{path}.{key}");
                    visit(field, path[..path.floor_char_boundary(200)].trim_start_matches('.'), record);
                }
            }
            Value::Other => {}
        }
    }
    let mut record = Vec::new();
    visit(value, "", &mut record);
    record
}

fn refusal(error: serde_json::Error) -> ReadError {
    if error.is_io() {
        return io::Error::from(error).into();
    }
    ReadError::Malformed(format!("the JSON is not valid: {error}; correct it, with one record on each line"))
}
