//! Runs a model on whole sentences with their translations, for their losses.

use std::sync::Arc;

use anyhow::Result;

use super::{
    Adapter, Model, Precision, Token,
    rows::{Rows, Tokens},
    transformer::{Adaptation, Context, Emitter, Memory},
};
use crate::{
    graph::{Feed, Graph, Session, Spans, Value},
    text::Pair,
};

/// A source and its translation, from [`Model::source_tokens`] and [`Model::target_tokens`].
#[derive(Clone, Debug)]
pub struct Example {
    pub pair: Pair,
    pub source: Vec<Token>,
    pub target: Vec<Token>,
}

/// A source in which the encoder is to name some tokens.
#[derive(Clone, Debug)]
pub struct Cloze {
    pub pair: Pair,
    pub source: Vec<Token>,
    /// Each one's position, and the right answer.
    pub blanks: Vec<(usize, Token)>,
}

#[derive(Clone, Debug)]
pub enum Exercise {
    Write(Example),
    Fill(Cloze),
}

impl Exercise {
    pub fn source(&self) -> &[Token] {
        match self {
            Self::Write(Example { source, .. }) | Self::Fill(Cloze { source, .. }) => source,
        }
    }

    /// The number of tokens that have a loss.
    pub fn labels(&self) -> usize {
        match self {
            Self::Write(example) => example.target.len(),
            Self::Fill(cloze) => cloze.blanks.len(),
        }
    }
}

/// Finds how likely a model thinks given translations are.
pub struct Scorer {
    model: Arc<Model>,
    adapter: Option<Arc<Adapter>>,
    session: Session,
}

impl Scorer {
    pub fn new(model: &Arc<Model>, adapter: Option<&Arc<Adapter>>) -> Result<Self> {
        let model = adapter.map_or(model, |adapter| adapter.applied_to(model)).clone();
        let mut graph = Graph::new(model.precision);
        emit_losses(&mut graph, &model, Adaptation::Routed)?;
        Ok(Self { model, adapter: adapter.cloned(), session: Session::new(graph)? })
    }

    /// The loss of each target token, example after example.
    pub fn losses(&mut self, examples: &[&Example]) -> Result<Vec<f32>> {
        let mut feed = feed_examples(&self.model, self.model.precision, examples);
        feed.route_all(self.adapter.as_deref().map(Adapter::deltas));
        Ok(self.session.run(feed)?.floats("losses")?.into())
    }
}

pub(super) fn emit_losses(graph: &mut Graph, model: &Model, adaptation: Adaptation) -> Result<Value> {
    let [sources, targets] = ["sources", "targets"].map(|name| Tokens::input(graph, model.spec(), name));
    let labels = graph.index_input("labels");
    let (source_layout, cross_layout) = (graph.layout("source", false), graph.layout("cross", false));
    let target =
        Context { layout: graph.layout("target", true), memories: vec![Memory::Own; model.spec().decoder_layers] };
    let mut emitter = Emitter { graph, transformer: model.transformer()?, adaptation };
    let memories = emitter.encode(sources, source_layout)?.into_iter().map(Memory::Given).collect();
    let mut decoded = emitter.decode(targets, &target, &Context { layout: cross_layout, memories })?;
    if has_forced_tokens(model) {
        let chosen = graph.index_input("chosen");
        decoded = graph.gather(decoded, chosen);
    }
    let losses = graph.cross_entropy(decoded, &model.transformer()?.head, labels)?;
    graph.output("losses", losses);
    Ok(losses)
}

/// The rows that lead to a forced token have no label.
fn has_forced_tokens(model: &Model) -> bool {
    model.spec().framing.before_target.len() > 1
}

pub(super) fn feed_examples<'data>(model: &Model, precision: Precision, examples: &[&Example]) -> Feed<'data> {
    let (mut feed, [mut source, mut target, mut cross]) = (Feed::default(), <[Spans; 3]>::default());
    let (mut source_rows, mut target_rows) = (0..0, 0..0);
    let ([mut sources, mut targets], mut chosen) = (<[Rows; 2]>::default(), vec![]);
    for example in examples {
        let inputs = [&model.spec().prefix(example.pair), &example.target[..example.target.len() - 1]].concat();
        sources.push(example.pair.source, 0, &example.source);
        targets.push(example.pair.target, 0, &inputs);
        source_rows = source_rows.end..source_rows.end + example.source.len() as u32;
        target_rows = target_rows.end..target_rows.end + inputs.len() as u32;
        chosen.extend(target_rows.end - example.target.len() as u32..target_rows.end);
        source.push(source_rows.len(), source_rows.clone());
        target.push(target_rows.len(), target_rows.clone());
        cross.push(target_rows.len(), source_rows.clone());
    }
    for (name, spans) in [("source", source), ("target", target), ("cross", cross)] {
        spans.feed(name, precision, &mut feed);
    }
    sources.feed("sources", model.spec(), &mut feed);
    targets.feed("targets", model.spec(), &mut feed);
    if has_forced_tokens(model) {
        feed.index_list("chosen", chosen);
    }
    feed.index_list("labels", examples.iter().flat_map(|example| &example.target).copied());
    feed
}

pub(super) fn emit_cloze_losses(graph: &mut Graph, model: &Model, adaptation: Adaptation) -> Result<Value> {
    let (sources, transformer) = (Tokens::input(graph, model.spec(), "sources"), model.transformer()?);
    let [chosen, labels] = ["chosen", "labels"].map(|name| graph.index_input(name));
    let own =
        Context { layout: graph.layout("source", false), memories: vec![Memory::Own; model.spec().encoder_layers] };
    let encoded = Emitter { graph, transformer, adaptation }.encoder_states(sources, &own)?;
    let blanks = graph.gather(encoded, chosen);
    let blanks = graph.scale(blanks, transformer.output_scale);
    let losses = graph.cross_entropy(blanks, &transformer.head, labels)?;
    graph.output("losses", losses);
    Ok(losses)
}

pub(super) fn feed_clozes<'data>(model: &Model, precision: Precision, clozes: &[&Cloze]) -> Feed<'data> {
    let (mut feed, mut spans, mut sources) = (Feed::default(), Spans::default(), Rows::default());
    let (mut rows, mut chosen) = (0..0, vec![]);
    for cloze in clozes {
        sources.push(cloze.pair.source, 0, &cloze.source);
        rows = rows.end..rows.end + cloze.source.len() as u32;
        spans.push(rows.len(), rows.clone());
        chosen.extend(cloze.blanks.iter().map(|&(position, _)| rows.start + position as u32));
    }
    spans.feed("source", precision, &mut feed);
    sources.feed("sources", model.spec(), &mut feed);
    feed.index_list("chosen", chosen);
    feed.index_list("labels", clozes.iter().flat_map(|cloze| &cloze.blanks).map(|&(_, label)| label));
    feed
}
