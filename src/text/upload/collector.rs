//! Takes a file's text paragraph by paragraph, and spools the sentences that are fit to keep.

use std::{io, mem, path::Path};

use super::{
    DropReason, ReadError, ReadOptions, Sink, clean,
    identifier::Identifier,
    spool::{Label, Spool},
    variants::Variants,
};
use crate::text::{Lang, sentences::may_hold_boundary, split_sentences};

/// A paragraph gives up its finished sentences at this size, so that one without an end needs no more memory.
const MAX_PENDING_BYTES: usize = 16 << 10;

pub struct Collector<'a> {
    pub options: &'a ReadOptions,
    pending: String,
    /// Whether `pending` starts in the middle of a sentence that was dropped as too long.
    is_skipping: bool,
    declared: Option<Lang>,
    identifier: Identifier,
    spool: Spool,
    /// While they are open, paragraphs of a declared language go here.
    variants: Option<Variants>,
    source_lang: Option<Lang>,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a ReadOptions, scratch: &Path) -> Self {
        Self {
            options,
            pending: String::new(),
            is_skipping: false,
            declared: None,
            identifier: Identifier::expecting(options.lang),
            spool: Spool::new(scratch),
            variants: None,
            source_lang: None,
        }
    }

    /// Sets the language that the file states for the paragraphs that follow.
    pub fn declare(&mut self, lang: Option<Lang>) {
        self.declared = lang;
        if let Some((variants, lang)) = self.variants.as_mut().zip(lang) {
            variants.begin_segment(lang);
        }
    }

    /// Says that the paragraphs until [`Self::end_variants`] are translations of each other.
    pub fn begin_variants(&mut self) -> io::Result<()> {
        self.end_variants()?;
        self.variants = (self.options.lang.is_none() && self.options.column.is_none()).then(Variants::default);
        self.declared = None;
        Ok(())
    }

    pub fn end_variants(&mut self) -> io::Result<()> {
        let Some(variants) = self.variants.take() else { return Ok(()) };
        let contents = variants.into_contents(&mut self.source_lang, self.options.clean);
        contents.translations.iter().try_for_each(|(pair, both)| self.spool.push_translation(*pair, both))?;
        let interrupted = (self.declared, mem::take(&mut self.pending));
        for (lang, text) in contents.others {
            self.declare(Some(lang));
            self.push(&text)?;
            self.end_paragraph()?;
        }
        (self.declared, self.pending) = interrupted;
        Ok(())
    }

    pub fn count_drop(&mut self, reason: DropReason) {
        self.spool.count_drop(reason);
    }

    /// Adds to the current paragraph.
    pub fn push(&mut self, mut text: &str) -> io::Result<()> {
        while !text.is_empty() {
            let part;
            (part, text) = text.split_at(text.floor_char_boundary(MAX_PENDING_BYTES));
            self.pending.push_str(part);
            if self.pending.len() > MAX_PENDING_BYTES {
                self.end_variants()?;
                self.shorten_pending()?;
            }
        }
        Ok(())
    }

    pub fn end_paragraph(&mut self) -> io::Result<()> {
        let mut text = mem::take(&mut self.pending);
        if let Some(variants) = self.variants.as_mut().filter(|_| self.declared.is_some()) {
            let has_room = text.trim().is_empty() || variants.add(&text);
            return if has_room { Ok(()) } else { self.end_variants() };
        }
        if self.options.clean {
            self.keep_sentences(&clean::normalise(&text), 0)?;
        } else if !self.is_skipping && !text.trim().is_empty() {
            self.keep(&text.replace(['\r', '\n'], " "))?;
        }
        self.is_skipping = false;
        text.clear();
        self.pending = text;
        Ok(())
    }

    /// Passes on all that was kept, unless the file as a whole is refused.
    pub fn deliver(mut self, file: usize, sink: Sink<'_>) -> Result<(), ReadError> {
        self.end_paragraph()?;
        self.end_variants()?;
        self.spool.deliver(self.options, file, sink)
    }

    fn shorten_pending(&mut self) -> io::Result<()> {
        if self.options.clean {
            let text = clean::normalise(&self.pending);
            // The last boundary may be wrong for want of what follows, so two sentences wait.
            let kept_until = self.keep_sentences(&text, 2)?;
            self.pending = text[kept_until..].to_owned();
        }
        if self.pending.len() > MAX_PENDING_BYTES * 3 / 4 {
            self.drop_overlong()?;
        }
        Ok(())
    }

    fn drop_overlong(&mut self) -> io::Result<()> {
        let text = mem::take(&mut self.pending);
        let last_start = if self.options.clean { self.keep_sentences(&text, 1)? } else { 0 };
        if self.options.clean && text.len() - last_start <= MAX_PENDING_BYTES / 2 {
            self.pending = text[last_start..].to_owned();
            return Ok(());
        }
        if !mem::replace(&mut self.is_skipping, true) {
            self.spool.count_drop(DropReason::TooLong);
        }
        // Its end stays, so that the splitter can see where the next sentence starts.
        self.pending = text[text.floor_char_boundary(text.len() - 64)..].to_owned();
        Ok(())
    }

    /// Keeps all but the last `waiting` sentences of `text`, and returns the offset of the first that waits.
    fn keep_sentences(&mut self, text: &str, waiting: usize) -> io::Result<usize> {
        let sentences = split_sentences(text, self.paragraph_lang(text));
        let (finished, rest) = sentences.split_at(sentences.len().saturating_sub(waiting));
        for range in finished {
            let sentence = clean::without_bullet(&text[range.clone()]);
            if mem::take(&mut self.is_skipping) {
                continue;
            }
            match clean::fault(sentence) {
                Some(reason) => self.spool.count_drop(reason),
                None if clean::is_garbled(sentence) => self.spool.count_garbled(),
                None => self.keep(sentence)?,
            }
        }
        Ok(rest.first().map_or(text.len(), |range| range.start))
    }

    /// The language by whose rules to split. Most lines need no splitting, and so no detection.
    fn paragraph_lang(&mut self, text: &str) -> Lang {
        let known = self.declared.or(self.options.lang);
        let found = known.or_else(|| may_hold_boundary(text).then(|| self.identifier.identify(text))?);
        found.or(self.identifier.latest()).unwrap_or(Lang::ENGLISH)
    }

    fn keep(&mut self, sentence: &str) -> io::Result<()> {
        let label = match self.declared {
            Some(lang) => Label::Declared(lang),
            None => self.identifier.identify(sentence).map_or(Label::Doubtful, Label::Detected),
        };
        self.spool.push(label, sentence)
    }
}
