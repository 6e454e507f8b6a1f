//! Turning an upload into corpora, and queueing the job that learns from them.

mod heirs;
mod index;
mod intake;
mod spool;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub(super) use heirs::{Heir, heirs_of};
use index::SentenceIndex;
pub(super) use index::SentenceIndexes;
use intake::{FileReport, Intake, Share};
pub use spool::{Spool, SpoolKind};

use super::{
    Access, Code, Corpus, Job, Result, Service,
    records::{CorpusId, CorpusRecord, GENERAL, State, check_domain_name},
};
use crate::{
    adapt::Role,
    model::CATALOG,
    store::{Batch, SyncedFile},
    text::{Lang, Pair},
};

const MAX_NAME_CHARS: usize = 255;
/// A language gives its domain a pair only if it makes up a tenth of the upload, which a few quotations do not.
const MAIN_LANGUAGE_DIVISOR: u64 = 10;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UploadOptions {
    /// The text's language. Without it, the upload is sorted into one corpus for each language, and the translations in
    /// a table, TMX or XLIFF file make a parallel one.
    pub lang: Option<Lang>,
    /// A pair to add to the domain.
    pub pair: Option<Pair>,
    /// Whether to queue a job.
    #[param(default = true)]
    pub adapt: Option<bool>,
    #[serde(default)]
    #[param(inline)]
    pub role: Role,
    /// False keeps lines as they are, instead of splitting them into sentences and dropping junk and other languages.
    #[param(default = true)]
    pub clean: Option<bool>,
    /// The corpus's name, by default the file's. Its extension hints at the format of a raw body.
    pub name: Option<String>,
    /// The column of a table, or the field of JSON Lines, that holds the text.
    pub column: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Uploaded {
    /// The first of `corpora`.
    pub corpus: Corpus,
    /// One for each language, the largest first.
    pub corpora: Vec<Corpus>,
    /// One for each file, in the request or in its archives.
    pub files: Vec<FileReport>,
    pub jobs: Vec<Job>,
    /// False if the same text was uploaded before, so that `corpora` are the ones made then.
    #[serde(skip)]
    pub is_new: bool,
}

/// The corpus that an upload's text in one language belongs to.
struct Placed {
    corpus: CorpusRecord,
    is_main_language: bool,
    /// Its text, duplicates and name, unless the corpus already exists.
    files: Option<[SyncedFile; 3]>,
}

impl Service {
    /// Refuses what can be refused before the files arrive.
    pub fn check_upload(&self, access: &Access, domain: &str, options: &UploadOptions) -> Result<()> {
        access.check_domain(domain)?;
        check_domain_name(domain)?;
        options.pair.map(|pair| self.check_served(pair)).transpose()?;
        match (options.lang, options.pair) {
            (Some(lang), Some(pair)) if !pair.contains(lang) => Err(Code::InvalidParameter
                .because(format!("text in {lang} cannot adapt {pair}; give it another language or pair"))),
            (Some(lang), None) if !self.served_pairs().any(|pair| pair.contains(lang)) => {
                Err(self.unserved(Code::UnsupportedLanguage, &format!("translates from or into {lang}")))
            }
            _ => Ok(()),
        }
    }

    pub fn upload(&self, access: &Access, domain: &str, options: &UploadOptions, spool: &Spool) -> Result<Uploaded> {
        self.check_upload(access, domain, options)?;
        let Some(first_file) = spool.files().first() else {
            return Err(Code::EmptyUpload.because("the upload holds no file; add one"));
        };
        let name = options.name.as_deref().or(first_file.name.as_deref());

        // The index goes back only on success, since by then it holds this upload's sentences.
        let slot = self.sentence_indexes.of(domain);
        let mut kept_index = slot.lock();
        let state = self.snapshot();
        let mut index = match kept_index.take() {
            Some(index) => index,
            None => SentenceIndex::read(&self.store, state.corpora_of(domain))?,
        };
        let (shares, files) = self.take_in(spool, options, &mut index)?;
        let placed = self.place(&state, domain, name, options.role, shares)?;
        let uploaded =
            self.change_with_files(|state, batch| self.record_upload(state, batch, options, placed, files))?;
        *kept_index = Some(index);
        Ok(uploaded)
    }

    fn take_in(
        &self,
        spool: &Spool,
        options: &UploadOptions,
        index: &mut SentenceIndex,
    ) -> Result<(Vec<Share>, Vec<FileReport>)> {
        let served = self.served_languages();
        let mut intake = Intake::new(&self.store, index, served.into_iter().collect(), self.limits());
        spool.files().iter().try_for_each(|file| intake.read(file, options))?;
        intake.finish()
    }

    /// Gives at least one corpus: text that adds nothing, but was never uploaded in this form, gets an empty one.
    fn place(
        &self,
        state: &State,
        domain: &str,
        name: Option<&str>,
        role: Role,
        shares: Vec<Share>,
    ) -> Result<Vec<Placed>> {
        let offered: u64 = shares.iter().map(|share| share.tally.offered()).sum();
        let earlier = |digest| state.corpora_of(domain).find(|corpus| corpus.digest == digest);
        let is_repeat = shares.iter().any(|share| earlier(share.digest).is_some());
        let mut placed = Vec::new();
        for Share { lang, source_lang, draft, duplicates, tally, digest } in shares {
            let is_main_language = tally.offered() * MAIN_LANGUAGE_DIVISOR >= offered;
            if let (0, Some(corpus)) = (tally.sentences, earlier(digest)) {
                placed.push(Placed { corpus: CorpusRecord::clone(corpus), is_main_language, files: None });
            } else if tally.sentences > 0 || (placed.is_empty() && !is_repeat) {
                let id = CorpusId::generate();
                let name: String = name.unwrap_or(&id).chars().take(MAX_NAME_CHARS).collect();
                let files = Some([draft.sync()?, duplicates.sync()?, self.store.synced_file(name.as_bytes())?]);
                let (domain, created_at) = (domain.to_owned(), Timestamp::now());
                let intake::Tally { sentences, dropped } = tally;
                let corpus = CorpusRecord {
                    id,
                    domain,
                    name,
                    lang,
                    source_lang,
                    role,
                    sentences,
                    dropped,
                    digest,
                    edition: 0,
                    created_at,
                };
                placed.push(Placed { corpus, is_main_language, files });
            }
        }
        Ok(placed)
    }

    fn record_upload(
        &self,
        state: &mut State,
        batch: &mut Batch,
        options: &UploadOptions,
        placed: Vec<Placed>,
        files: Vec<FileReport>,
    ) -> Result<Uploaded> {
        let domain = placed[0].corpus.domain.clone();
        let stale_pairs = self.update_pairs(state, &domain, options.pair, &placed);
        let corpora: Vec<_> = placed.iter().map(|placed| Corpus::of(&placed.corpus)).collect();
        let is_new = placed[0].files.is_some();
        for Placed { corpus, files, .. } in placed {
            if let Some([text, duplicates, name]) = files {
                batch.add_file(corpus.text_file(), text);
                batch.add_file(corpus.duplicates_file(), duplicates);
                batch.add_file(corpus.name_file(), name);
                state.corpora.put(corpus);
            }
        }
        let job = match options.adapt {
            Some(false) => None,
            Some(true) | None => self.queue_automatic_job(state, &domain, stale_pairs)?,
        };
        Ok(Uploaded { corpus: corpora[0].clone(), corpora, files, jobs: job.into_iter().collect(), is_new })
    }

    /// Creates the domain and adds the pairs that the upload calls for. Returns those with something new to learn.
    fn update_pairs(&self, state: &mut State, domain: &str, asked_for: Option<Pair>, placed: &[Placed]) -> Vec<Pair> {
        let pairs = &mut state.domain_mut(domain).pairs;
        if domain == GENERAL {
            return Vec::new();
        }
        let added = asked_for.filter(|pair| !pairs.contains_key(pair));
        pairs.extend(added.map(|pair| (pair, Default::default())));

        let grown: Vec<_> =
            placed.iter().filter(|placed| placed.files.is_some() && placed.corpus.sentences > 0).collect();
        for &CorpusRecord { lang, source_lang, .. } in
            grown.iter().filter(|it| it.is_main_language).map(|it| &it.corpus)
        {
            if !pairs.keys().any(|pair| pair.contains(lang) && source_lang.is_none_or(|source| pair.contains(source))) {
                let own = source_lang.map(|source| Pair { source, target: lang }).filter(|&pair| self.serves(pair));
                pairs.extend(
                    own.or_else(|| self.default_pair(lang))
                        .filter(|it| !pairs.contains_key(it))
                        .map(|pair| (pair, Default::default())),
                );
            }
        }
        let has_news = |pair: &Pair| {
            Some(*pair) == added || grown.iter().flat_map(|it| it.corpus.langs()).any(|lang| pair.contains(lang))
        };
        pairs.keys().copied().filter(has_news).collect()
    }

    /// The catalog's, unless this server's models do not serve it.
    fn default_pair(&self, lang: Lang) -> Option<Pair> {
        let preferred = CATALOG.pair_into(lang);
        let candidates = self.served_pairs().filter(|pair| pair.contains(lang));
        candidates.min_by_key(|pair| (Some(*pair) != preferred, pair.target != lang))
    }
}
