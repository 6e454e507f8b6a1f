//! Searches that step together. A sentence joins at any step and leaves when it is done, so no row idles.

use std::sync::Arc;

use anyhow::Result;

use super::{Decoder, Hypothesis, Settings, search::Search};
use crate::{
    model::{Adapter, Source, Spec, Token},
    text::Pair,
};

/// A sentence to translate.
#[derive(Clone)]
pub struct Input {
    pub pair: Pair,
    pub tokens: Vec<Token>,
    pub adapter: Option<Arc<Adapter>>,
    pub settings: Settings,
}

/// `Tag` is how the caller knows a sentence. After an error, the batch is of no more use.
pub struct Batch<D: Decoder, Tag> {
    decoder: D,
    spec: Spec,
    members: Vec<Member<D::Sentence, Tag>>,
}

struct Member<Sentence, Tag> {
    sentence: Sentence,
    search: Search,
    source_tokens: usize,
    /// The adapter's address. Members are sorted by it, so that each adapter is applied once, to a block of rows.
    group: usize,
    /// Its scores are not numbers, as when a version's weights overflow.
    is_broken: bool,
    tag: Tag,
}

impl<D: Decoder, Tag> Batch<D, Tag> {
    pub fn new(decoder: D, spec: &Spec) -> Self {
        Self { decoder, spec: spec.clone(), members: vec![] }
    }

    /// For each sentence, its beam and the length of its source.
    pub fn sizes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.members.iter().map(|member| (member.search.beam(), member.source_tokens))
    }

    pub fn admit(&mut self, mut inputs: Vec<(Input, Tag)>) -> Result<()> {
        let group = |input: &Input| input.adapter.as_ref().map_or(0, |adapter| Arc::as_ptr(adapter).addr());
        inputs.sort_by_key(|(input, _)| group(input));
        let sources: Vec<_> = inputs
            .iter()
            .map(|(input, _)| Source { pair: input.pair, tokens: &input.tokens, adapter: input.adapter.as_ref() })
            .collect();
        for (mut sentence, (input, tag)) in self.decoder.encode(&sources)?.into_iter().zip(inputs) {
            if input.settings.keeps_attention {
                D::watch(&mut sentence);
            }
            let (group, source_tokens) = (group(&input), input.tokens.len());
            self.members.push(Member {
                sentence,
                search: Search::new(input.settings, &self.spec, input.pair),
                source_tokens,
                group,
                is_broken: false,
                tag,
            });
        }
        self.members.sort_by_key(|member| member.group);
        Ok(())
    }

    /// Gives every sentence one more token, and returns those that are done. One whose scores are not numbers ends
    /// without a hypothesis.
    pub fn step(&mut self) -> Result<Vec<(Tag, Option<Hypothesis>)>> {
        let Some(count) = self.members.iter().map(|member| member.search.candidates_wanted()).max() else {
            return Ok(vec![]);
        };
        let mut rows: Vec<_> =
            self.members.iter_mut().map(|member| (&mut member.sentence, member.search.extensions())).collect();
        let candidates = self.decoder.step(&mut rows, count)?;
        let mut by_row = candidates.chunks_exact(count);
        for Member { search, sentence, is_broken, .. } in &mut self.members {
            search.record(D::attention(sentence));
            let own: Vec<_> = by_row.by_ref().take(search.extensions().len()).collect();
            *is_broken = own.iter().any(|row| row[0].log_probability.is_nan());
            search.advance(own.into_iter());
        }
        let done = self.members.extract_if(.., |member| member.is_broken || member.search.extensions().is_empty());
        let finish = |member: Member<D::Sentence, Tag>| {
            self.decoder.release(member.sentence);
            (member.tag, (!member.is_broken).then(|| member.search.into_best()))
        };
        Ok(done.map(finish).collect())
    }

    /// Drops the sentences that are no longer wanted.
    pub fn abandon(&mut self, unwanted: impl Fn(&Tag) -> bool) {
        let gone = self.members.extract_if(.., |member| unwanted(&member.tag));
        gone.for_each(|member| self.decoder.release(member.sentence));
    }
}
