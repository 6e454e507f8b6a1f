//! A sentence is kept in the corpus that brought it first. When that one is deleted, it is offered again to those
//! that dropped it, so deleting an old edition of a text leaves the new one whole.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    sync::Arc,
};

use rustc_hash::FxHashMap;

use super::index::SentenceIndex;
use crate::{
    service::records::{CorpusRecord, State},
    store::{Draft, Store, SyncedFile},
    text::{DropReason, sentence_hash},
};

/// A corpus as it will be with what it inherits, and its new text.
pub struct Heir {
    pub corpus: CorpusRecord,
    pub text: SyncedFile,
}

/// For each hash, the positions of the corpora that dropped it as a duplicate, oldest first.
type Claims = FxHashMap<u64, Vec<usize>>;

/// A damaged file has nothing to give or to claim, and must not keep a corpus from being deleted.
pub fn heirs_of(deleted: &CorpusRecord, state: &State, store: &Store) -> anyhow::Result<Vec<Heir>> {
    let is_of_its_kind = |other: &CorpusRecord| other.source_lang.is_some() == deleted.source_lang.is_some();
    let others = state.corpora_of(&deleted.domain).map(Arc::as_ref);
    let mut others: Vec<_> = others.filter(|other| other.id != deleted.id && is_of_its_kind(other)).collect();
    others.sort_by_key(|other| other.created_at);
    let claims = claims_of(&others, store);
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    let mut kept = claimed_and_kept(&others, &claims, store);
    let mut drafts: Vec<Option<(Draft, u64)>> = others.iter().map(|_| None).collect();
    for sentence in sentences_of(deleted, store) {
        let hash = sentence_hash(&sentence);
        for &heir in claims.get(&hash).into_iter().flatten().filter(|&&other| kept.offer(hash, others[other].role)) {
            let (draft, count) = match &mut drafts[heir] {
                Some(begun) => begun,
                unbegun => unbegun.insert((copy_of(others[heir], store)?, 0)),
            };
            writeln!(draft, "{sentence}")?;
            *count += 1;
        }
    }
    let grown = others.into_iter().zip(drafts).filter_map(|(corpus, draft)| Some((corpus, draft?)));
    grown.map(|(corpus, (draft, count))| Ok(Heir { corpus: with_more(corpus, count), text: draft.sync()? })).collect()
}

fn claims_of(corpora: &[&CorpusRecord], store: &Store) -> Claims {
    let mut claims = Claims::default();
    for (position, corpus) in corpora.iter().enumerate() {
        for &hash in store.read(&corpus.duplicates_file()).unwrap_or_default().as_chunks().0 {
            claims.entry(u64::from_le_bytes(hash)).or_default().push(position);
        }
    }
    claims
}

fn claimed_and_kept(corpora: &[&CorpusRecord], claims: &Claims, store: &Store) -> SentenceIndex {
    let mut kept = SentenceIndex::default();
    for corpus in corpora {
        let hashes = sentences_of(corpus, store).map(|sentence| sentence_hash(&sentence));
        for hash in hashes.filter(|hash| claims.contains_key(hash)) {
            kept.offer(hash, corpus.role);
        }
    }
    kept
}

/// As many as can be read.
fn sentences_of(corpus: &CorpusRecord, store: &Store) -> impl Iterator<Item = String> {
    let file = File::open(store.path(&corpus.text_file()));
    file.into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok))
}

fn copy_of(corpus: &CorpusRecord, store: &Store) -> anyhow::Result<Draft> {
    let mut draft = store.draft()?;
    io::copy(&mut File::open(store.checked_path(&corpus.text_file())?)?, &mut draft)?;
    Ok(draft)
}

fn with_more(corpus: &CorpusRecord, inherited: u64) -> CorpusRecord {
    let mut grown =
        CorpusRecord { sentences: corpus.sentences + inherited, edition: corpus.edition + 1, ..corpus.clone() };
    grown.dropped.entry(DropReason::Duplicate).and_modify(|count| *count = count.saturating_sub(inherited));
    grown.dropped.retain(|_, count| *count > 0);
    grown
}
