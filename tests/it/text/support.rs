//! Sample text, and uploading it.

use std::{
    collections::BTreeMap,
    fs,
    io::{Cursor, Write},
};

use parlance::text::{DropReason, FileSummary, Lang, Pair, Piece, ReadError, ReadOptions, read_upload};
use proptest::test_runner::{Config, RngSeed};
use zip::{ZipWriter, write::SimpleFileOptions};

pub const GERMAN: [&str; 6] = [
    "Nehmen Sie täglich zwei Tabletten mit einem großen Glas Wasser ein, am besten vor dem Frühstück.",
    "Bei Übelkeit, Schwindel oder Fieber fragen Sie bitte Dr. Müller oder Ihre Apothekerin.",
    "Die Packung muss kühl, trocken und für Kinder unzugänglich aufbewahrt werden.",
    "Sie kostet 12 € und reicht z. B. für eine Behandlung von vier Wochen.",
    "Darf ich während der Behandlung Auto fahren?",
    "Ältere Menschen sollten die Dosis am 3. Tag halbieren und danach „langsam“ steigern.",
];
pub const ENGLISH: [&str; 4] = [
    "Take two tablets every day with a large glass of water, preferably before breakfast.",
    "If you feel sick or dizzy, please ask your doctor what you should do.",
    "The package must be kept in a cool and dry place where children cannot reach it.",
    "Older people should halve the dose on the third day and then raise it slowly.",
];
pub const ROMANIAN: [&str; 3] = [
    "Luați două comprimate pe zi cu un pahar mare de apă, de preferință înainte de micul dejun.",
    "Dacă vă simțiți rău sau aveți amețeli, vă rugăm să întrebați medicul ce trebuie să faceți.",
    "Ambalajul trebuie păstrat într-un loc răcoros și uscat, unde copiii nu pot ajunge.",
];

#[derive(Debug, Default)]
pub struct Upload {
    pub kept: Vec<(usize, Lang, String)>,
    /// The pair of each translation.
    pub pairs: Vec<Pair>,
    pub dropped: BTreeMap<DropReason, usize>,
    pub files: Vec<FileSummary>,
}

impl Upload {
    pub fn sentences(&self) -> Vec<&str> {
        self.kept.iter().map(|(_, _, text)| text.as_str()).collect()
    }

    pub fn sentences_in(&self, code: &str) -> Vec<&str> {
        self.kept.iter().filter(|(_, found, _)| *found == lang(code)).map(|(_, _, text)| text.as_str()).collect()
    }
}

pub fn lang(code: &str) -> Lang {
    code.parse().unwrap()
}

pub fn in_lang(code: &str) -> ReadOptions {
    ReadOptions { lang: Some(lang(code)), ..ReadOptions::default() }
}

pub fn upload(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Upload, ReadError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("upload");
    fs::write(&path, bytes).unwrap();
    let mut upload = Upload::default();
    let options = &ReadOptions { program: env!("CARGO_BIN_EXE_parlance").into(), ..options.clone() };
    let result = read_upload(&path, options, &mut |piece| {
        match piece {
            Piece::Sentence { file, lang, text } => upload.kept.push((file, lang, text.to_owned())),
            Piece::Translation { file, pair, source, target } => {
                upload.pairs.push(pair);
                upload.kept.extend([(file, pair.source, source.to_owned()), (file, pair.target, target.to_owned())]);
            }
            Piece::Dropped { reason, .. } => *upload.dropped.entry(reason).or_default() += 1,
        }
        Ok(())
    });
    assert!(result.is_ok() || upload.kept.is_empty(), "a refused file passed sentences on");
    upload.files = result?.files;
    Ok(upload)
}

/// The message with which a German upload is refused.
pub fn refusal(bytes: impl AsRef<[u8]>) -> String {
    upload(bytes, &in_lang("de")).unwrap_err().to_string()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Fills lines of at most `width` characters, as an editor does.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= width => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
