//! Runs a model's encoder and cached decoder on a batch that sentences join and leave at any step.

use std::sync::Arc;

use anyhow::Result;

use super::{
    Adapter, Model, Spec, Token,
    pool::{Lease, Pool},
    rows::{Rows, Tokens},
    transformer::{Adaptation, Context, Emitter, Layer, Memory},
};
use crate::{
    graph::{Feed, Graph, Precision, Session, Spans, Value},
    text::{Lang, Pair},
};

/// A sentence to encode.
pub struct Source<'a> {
    pub pair: Pair,
    pub tokens: &'a [Token],
    pub adapter: Option<&'a Arc<Adapter>>,
}

/// One row of a step: the next input of a hypothesis from the sentence's previous step.
#[derive(Clone, Copy)]
pub struct Extension {
    pub parent: usize,
    pub token: Token,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    pub token: Token,
    pub log_probability: f32,
}

/// An encoded sentence's share of the caches. Give it back to [`Inference::release`].
pub struct CachedSentence {
    target_lang: Lang,
    adapter: Option<Arc<Adapter>>,
    source: Lease,
    target: Lease,
    /// For each hypothesis, the slots of its tokens so far.
    histories: Vec<Vec<u32>>,
    /// If it is watched: for each extension of the last step, the attention paid to each source token.
    attention: Option<Vec<Arc<[f32]>>>,
}

/// One thread's sessions and caches. The weights are shared with other threads'.
pub struct Inference {
    spec: Spec,
    precision: Precision,
    encoder: Session,
    decoder: Session,
    source: Pool,
    target: Pool,
}

impl Inference {
    pub fn new(model: &Model) -> Result<Self> {
        let (source, target) = (Pool::new("source", model), Pool::new("target", model));
        let encoder = Session::new(encoder_graph(model, &source)?)?;
        let decoder = Session::new(decoder_graph(model, &source, &target)?)?;
        Ok(Self { spec: model.spec().clone(), precision: model.precision, encoder, decoder, source, target })
    }

    pub fn encode(&mut self, sources: &[Source]) -> Result<Vec<CachedSentence>> {
        let (mut feed, mut spans, mut sentences, mut row) = (Feed::default(), Spans::default(), vec![], 0);
        let mut rows = Rows::default();
        for Source { pair, tokens, adapter } in sources {
            rows.push(pair.source, 0, tokens);
            spans.push(tokens.len(), (row..).take(tokens.len()));
            row += tokens.len() as u32;
            feed.route(tokens.len(), adapter.map(|adapter| adapter.deltas()));
            let mut source = Lease::default();
            self.source.lend(&mut source, tokens.len());
            sentences.push(CachedSentence {
                target_lang: pair.target,
                adapter: adapter.cloned(),
                source,
                histories: vec![vec![]],
                target: Lease::default(),
                attention: None,
            });
        }
        self.source.reserve()?;
        spans.feed("source", self.precision, &mut feed);
        rows.feed("tokens", &self.spec, &mut feed);
        feed.index_list("slots", sentences.iter().flat_map(|sentence| sentence.source.slots()));
        self.encoder.run(feed)?;
        Ok(sentences)
    }

    /// Extends each sentence's hypotheses, and returns `count` candidates for each extension, best first.
    pub fn step(&mut self, batch: &mut [(&mut CachedSentence, &[Extension])], count: usize) -> Result<Vec<Candidate>> {
        let (mut feed, mut source, mut target, mut slots) =
            (Feed::default(), Spans::default(), Spans::default(), vec![]);
        let mut rows = Rows::default();
        for (sentence, extensions) in batch.iter_mut() {
            extensions
                .iter()
                .for_each(|it| rows.push(sentence.target_lang, sentence.histories[it.parent].len(), &[it.token]));
            let new_slots = self.target.lend(&mut sentence.target, extensions.len());
            sentence.extend(extensions, &new_slots);
            sentence.histories.iter().for_each(|history| target.push(1, history.iter().copied()));
            source.push(extensions.len(), sentence.source.slots());
            feed.route(extensions.len(), sentence.adapter.as_ref().map(|adapter| adapter.deltas()));
            slots.extend(new_slots);
        }
        self.target.reserve()?;
        source.feed("source", self.precision, &mut feed);
        target.feed("target", self.precision, &mut feed);
        rows.feed("tokens", &self.spec, &mut feed);
        feed.index_list("slots", slots);
        feed.index_list("count", [count as u32]);
        let watched =
            batch.iter().flat_map(|(sentence, rows)| rows.iter().map(|_| sentence.attention.is_some().into()));
        feed.index_list("watched", watched);
        let outputs = self.decoder.run(feed)?;
        record_attention(batch, outputs.floats("attention")?);
        let candidates = outputs.indices("best")?.iter().zip(outputs.floats("scores")?);
        Ok(candidates.map(|(&token, &log_probability)| Candidate { token: token as Token, log_probability }).collect())
    }

    pub fn release(&mut self, sentence: CachedSentence) {
        self.source.take_back(sentence.source);
        self.target.take_back(sentence.target);
    }
}

fn record_attention(batch: &mut [(&mut CachedSentence, &[Extension])], attention: &[f32]) {
    let widest = batch.iter().map(|(sentence, _)| sentence.source.slots().len()).max().unwrap_or(1);
    let mut rows = attention.chunks_exact(widest);
    for (sentence, extensions) in batch {
        let own = rows.by_ref().take(extensions.len()).map(|row| &row[..sentence.source.slots().len()]);
        match &mut sentence.attention {
            Some(attention) => *attention = own.map(Arc::from).collect(),
            None => own.for_each(drop),
        }
    }
}

impl CachedSentence {
    /// Makes each step record its [`Self::attention`].
    pub fn watch(&mut self) {
        self.attention = Some(vec![]);
    }

    /// For each extension of the last step, how strongly its token is tied to each source token.
    pub fn attention(&self) -> &[Arc<[f32]>] {
        self.attention.as_deref().unwrap_or_default()
    }

    fn extend(&mut self, extensions: &[Extension], slots: &[u32]) {
        let extended =
            |(extension, slot): (&Extension, &u32)| [&self.histories[extension.parent][..], &[*slot]].concat();
        self.histories = extensions.iter().zip(slots).map(extended).collect();
    }
}

fn encoder_graph(model: &Model, source: &Pool) -> Result<Graph> {
    let mut graph = Graph::new(model.precision);
    let (tokens, slots) = (Tokens::input(&mut graph, model.spec(), "tokens"), graph.index_input("slots"));
    let layout = graph.layout("source", false);
    let mut emitter = Emitter { graph: &mut graph, transformer: model.transformer()?, adaptation: Adaptation::Routed };
    for (cache, keys_and_values) in source.caches.iter().zip(emitter.encode(tokens, layout)?) {
        graph.store(cache, slots, keys_and_values);
    }
    Ok(graph)
}

fn decoder_graph(model: &Model, source: &Pool, target: &Pool) -> Result<Graph> {
    let mut graph = Graph::new(model.precision);
    let tokens = Tokens::input(&mut graph, model.spec(), "tokens");
    let [slots, count] = ["slots", "count"].map(|name| graph.index_input(name));
    let memories = source.caches.iter().cloned().map(Memory::Cached).collect();
    let source = Context { layout: graph.layout("source", false), memories };
    let memories = target.caches.iter().map(|cache| Memory::Growing(cache.clone(), slots)).collect();
    let target = Context { layout: graph.layout("target", true), memories };
    let mut emitter = Emitter { graph: &mut graph, transformer: model.transformer()?, adaptation: Adaptation::Routed };
    let decoded = emitter.decode(tokens, &target, &source)?;
    let [scores, best] = graph.best_tokens(decoded, &model.transformer()?.head, count)?;
    let attention = source_attention(&mut graph, &model.transformer()?.decoder.layers, &source);
    graph.output("attention", attention);
    graph.output("scores", scores);
    graph.index_output("best", best);
    Ok(graph)
}

/// The lower half of a decoder looks at the source of the token that it was given, and the upper half at that of the
/// next, less exactly (Chen et al. 2020, "Accurate word alignment induction from neural machine translation").
fn source_attention(graph: &mut Graph, layers: &[Layer], source: &Context) -> Value {
    let watched = graph.index_input("watched");
    let mut total = None;
    for (layer, memory) in layers.iter().zip(&source.memories).take(layers.len().div_ceil(2)) {
        if let (Some(attention), Memory::Cached(cache)) = (&layer.cross_attention, memory) {
            let paid = graph.attention_paid(cache, source.layout, &attention.heads, watched);
            total = Some(total.map_or(paid, |total| graph.add(total, paid)));
        }
    }
    total.expect("a decoder attends to its source")
}
