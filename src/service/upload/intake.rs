//! Sorting an upload's sentences by language into draft files, without those that the domain already has.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, btree_map::Entry},
    io::{self, Write},
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{UploadOptions, index::SentenceIndex, spool::SpooledFile};
use crate::{
    adapt::Role,
    service::{Code, Error, Limits, Result, listed, records::DropCounts},
    store::{Draft, Store},
    text::{DropReason, FileSummary, Lang, Piece, ReadError, ReadLimits, ReadOptions, read_upload, sentence_hash},
};

/// What became of one file of an upload.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileReport {
    #[serde(flatten)]
    pub file: FileSummary,
    /// How many were kept.
    pub sentences: u64,
    #[schema(value_type = BTreeMap<String, u64>)]
    pub dropped: DropCounts,
}

/// An upload's text in one language, or its translations from one language into another.
pub struct Share {
    pub lang: Lang,
    pub source_lang: Option<Lang>,
    pub draft: Draft,
    pub duplicates: Draft,
    pub tally: Tally,
    pub digest: u64,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub sentences: u64,
    pub dropped: DropCounts,
}

pub struct Intake<'a> {
    store: &'a Store,
    index: &'a mut SentenceIndex,
    served: Vec<Lang>,
    /// The limit on unpacked size holds for all of a request's files together.
    bytes_left: u64,
    limits: ReadLimits,
    shares: BTreeMap<(Option<Lang>, Lang), Share>,
    /// What was dropped before it had a language.
    unsorted: Tally,
    reports: Vec<FileReport>,
}

impl Tally {
    fn count(&mut self, dropped: Option<DropReason>) {
        match dropped {
            None => self.sentences += 1,
            Some(reason) => *self.dropped.entry(reason).or_default() += 1,
        }
    }

    /// Those kept and those that the domain already had.
    pub fn offered(&self) -> u64 {
        self.sentences + self.dropped.get(&DropReason::Duplicate).unwrap_or(&0)
    }
}

impl<'a> Intake<'a> {
    pub fn new(store: &'a Store, index: &'a mut SentenceIndex, served: Vec<Lang>, limits: &Limits) -> Self {
        let (shares, unsorted, reports) = Default::default();
        Self {
            store,
            index,
            served,
            bytes_left: limits.upload_bytes,
            limits: limits.reading,
            shares,
            unsorted,
            reports,
        }
    }

    pub fn read(&mut self, file: &SpooledFile, options: &UploadOptions) -> Result<()> {
        let role = options.role;
        let options = ReadOptions {
            lang: options.lang,
            clean: options.clean.unwrap_or(true),
            name: file.name.clone().or_else(|| options.name.clone()),
            column: options.column.clone(),
            max_unpacked_bytes: self.bytes_left,
            limits: self.limits,
            ..ReadOptions::default()
        };
        let mut tallies = BTreeMap::<usize, Tally>::new();
        let summary = read_upload(&file.path, &options, &mut |piece| {
            let (file, dropped) = self.take(piece, role)?;
            tallies.entry(file).or_default().count(dropped);
            Ok(())
        });
        let files = summary.map_err(|error| refusal(error, file.name.as_deref()))?.files;
        self.reports.extend(files.into_iter().enumerate().map(|(number, file)| {
            let Tally { sentences, dropped } = tallies.remove(&number).unwrap_or_default();
            FileReport { file, sentences, dropped }
        }));
        Ok(())
    }

    /// Returns the piece's file, and why it was dropped if it was.
    fn take(&mut self, piece: Piece<'_>, role: Role) -> io::Result<(usize, Option<DropReason>)> {
        let (file, reason) = match piece {
            Piece::Sentence { file, lang, text } if self.served.contains(&lang) => {
                return Ok((file, self.take_line(None, lang, text, role)?));
            }
            Piece::Translation { file, pair, source, target } => {
                let (lang, text) = match [pair.source, pair.target].map(|lang| self.served.contains(&lang)) {
                    [true, true] => {
                        return Ok((
                            file,
                            self.take_line(Some(pair.source), pair.target, &format!("{source}\t{target}"), role)?,
                        ));
                    }
                    [true, false] => (pair.source, source),
                    [false, _] => (pair.target, target),
                };
                return self.take(Piece::Sentence { file, lang, text }, role);
            }
            Piece::Sentence { file, .. } => (file, DropReason::OtherLanguage),
            Piece::Dropped { file, reason } => (file, reason),
        };
        self.unsorted.count(Some(reason));
        Ok((file, Some(reason)))
    }

    fn take_line(
        &mut self,
        source_lang: Option<Lang>,
        lang: Lang,
        text: &str,
        role: Role,
    ) -> io::Result<Option<DropReason>> {
        let share = match self.shares.entry((source_lang, lang)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let (draft, duplicates) = (self.store.draft()?, self.store.draft()?);
                // The same text in another role is not the same upload.
                entry.insert(Share {
                    lang,
                    source_lang,
                    draft,
                    duplicates,
                    tally: Tally::default(),
                    digest: role as u64,
                })
            }
        };
        let hash = sentence_hash(text);
        share.digest = xxh3_64_with_seed(&hash.to_le_bytes(), share.digest);
        self.bytes_left = self.bytes_left.saturating_sub(text.len() as u64);
        let dropped = (!self.index.offer(hash, role)).then_some(DropReason::Duplicate);
        match dropped {
            None => writeln!(share.draft, "{text}")?,
            Some(_) => share.duplicates.write_all(&hash.to_le_bytes())?,
        }
        share.tally.count(dropped);
        Ok(dropped)
    }

    /// Returns at least one share. The one that kept most comes first, and counts the drops that have no language.
    pub fn finish(self) -> Result<(Vec<Share>, Vec<FileReport>)> {
        let mut shares: Vec<_> = self.shares.into_values().collect();
        shares.sort_by_key(|share| Reverse((share.tally.sentences, share.tally.offered())));
        let Some(largest) = shares.first_mut() else {
            let dropped = serde_json::to_string(&self.unsorted.dropped).map_err(anyhow::Error::from)?;
            let served = listed(&self.served);
            return Err(Code::NoText
                .because(format!("no sentence was kept (dropped: {dropped}); send running text in one of {served}")));
        };
        largest.tally.dropped.extend(self.unsorted.dropped);
        Ok((shares, self.reports))
    }
}

fn refusal(error: ReadError, file_name: Option<&str>) -> Error {
    let code = match error {
        ReadError::Io(error) => return error.into(),
        ReadError::Empty => Code::EmptyUpload,
        ReadError::Binary => Code::BinaryUpload,
        ReadError::WrongLanguage { .. } => Code::WrongLanguage,
        ReadError::NoText(_) => Code::NoText,
        ReadError::Ambiguous(_) => Code::AmbiguousUpload,
        ReadError::Malformed(_) => Code::MalformedUpload,
        ReadError::TooLarge { .. } => Code::UploadTooLarge,
    };
    match file_name {
        Some(name) => code.because(format!("{name}: {error}")),
        None => code.because(error),
    }
}
