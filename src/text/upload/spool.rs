//! Holds a file's sentences until its end, when its languages are known.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, BufWriter, Seek, Write},
    iter,
    path::Path,
};

use tempfile::SpooledTempFile;

use super::{DropReason, Piece, ReadError, ReadOptions, Sink, census::Census};
use crate::text::{Lang, Pair};

const IN_MEMORY_BYTES: usize = 16 << 20;
/// With fewer good sentences than this for each garbled one, the fault is the whole file's.
const KEPT_FOR_EACH_GARBLED: usize = 5;

/// What is known of a sentence's language.
#[derive(Clone, Copy)]
pub enum Label {
    /// The file says so.
    Declared(Lang),
    Detected(Lang),
    Doubtful,
}

pub struct Spool {
    /// A line for each sentence: its language if known, a tab, and its text. A translation has its pair, and a
    /// tab between its two texts.
    lines: BufWriter<SpooledTempFile>,
    census: Census,
    dropped: BTreeMap<DropReason, usize>,
    garbled: usize,
}

impl Spool {
    pub fn new(scratch: &Path) -> Self {
        let file = tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, scratch);
        Self { lines: BufWriter::new(file), census: Census::default(), dropped: BTreeMap::new(), garbled: 0 }
    }

    pub fn push(&mut self, label: Label, sentence: &str) -> io::Result<()> {
        self.census.count(label, sentence);
        match label {
            Label::Declared(lang) | Label::Detected(lang) => writeln!(self.lines, "{lang}\t{sentence}"),
            Label::Doubtful => writeln!(self.lines, "\t{sentence}"),
        }
    }

    pub fn push_translation(&mut self, pair: Pair, [source, target]: &[String; 2]) -> io::Result<()> {
        self.census.count(Label::Declared(pair.source), source);
        self.census.count(Label::Declared(pair.target), target);
        writeln!(self.lines, "{pair}\t{source}\t{target}")
    }

    pub fn count_drop(&mut self, reason: DropReason) {
        *self.dropped.entry(reason).or_default() += 1;
    }

    pub fn count_garbled(&mut self) {
        self.garbled += 1;
        self.count_drop(DropReason::Junk);
    }

    pub fn deliver(self, options: &ReadOptions, file: usize, sink: Sink<'_>) -> Result<(), ReadError> {
        if self.garbled * KEPT_FOR_EACH_GARBLED > self.census.total() {
            return Err(ReadError::Malformed(format!(
                "{} sentences have garbled letters, as when a file mixes encodings; save all of it as UTF-8",
                self.garbled
            )));
        }
        if self.census.total() == 0 {
            return Err(self.why_empty());
        }
        let sorter = self.census.into_sorter(options)?;
        let mut lines = self.lines.into_inner().map_err(io::IntoInnerError::into_error)?;
        lines.rewind()?;
        for line in BufReader::new(lines).lines() {
            let line = line?;
            let (lang, text) = line.split_once('\t').expect("every spooled line has a tab");
            if let Some((source, target)) = text.split_once('\t')
                && let Ok(pair) = lang.parse()
            {
                sink(Piece::Translation { file, pair, source, target })?;
                continue;
            }
            sink(match sorter.sort(lang.parse().ok(), text) {
                Some(lang) => Piece::Sentence { file, lang, text },
                None => Piece::Dropped { file, reason: DropReason::OtherLanguage },
            })?;
        }
        let mut reasons = self.dropped.into_iter().flat_map(|(reason, count)| iter::repeat_n(reason, count));
        Ok(reasons.try_for_each(|reason| sink(Piece::Dropped { file, reason }))?)
    }

    fn why_empty(&self) -> ReadError {
        let count = |reason| self.dropped.get(&reason).copied().unwrap_or_default();
        match (count(DropReason::Junk), count(DropReason::TooLong)) {
            (0, 0) => ReadError::Empty,
            (junk, too_long) => ReadError::NoText(format!(
                "every sentence was dropped ({junk} as junk, {too_long} as too long); upload running text, or turn \
                 cleaning off to keep its lines as they are"
            )),
        }
    }
}
