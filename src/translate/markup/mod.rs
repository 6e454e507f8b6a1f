//! Takes the markup out of a text, so that its sentences are translated whole, and puts it back around the matching
//! words. Markup is always copied from the source, byte for byte.

mod html;
mod indented_code;
mod lexeme;
mod plain;
mod projection;
mod tree;
mod xml;

use std::{borrow::Cow, ops::Range, sync::Arc};

use anyhow::Result;

pub use self::xml::MarkupError;
use self::{
    lexeme::{Kind, Lexeme},
    projection::Insertion,
    tree::Node,
};
use super::{Format, Options, Splitting, passage::Passage, question::Question, sentence::Aligned};
use crate::decode::{Guide, Hypothesis};

pub struct Document {
    source: String,
    runs: Vec<Run>,
}

/// The text between two tags that end sentences, and the markup inside it.
struct Run {
    range: Range<usize>,
    passage: Passage,
    nodes: Vec<Node>,
}

impl Document {
    pub fn new(source: String, options: &Options, guide: Option<&Arc<dyn Guide>>) -> Result<Self> {
        let (mut lexemes, preformatted) = match options.format {
            Format::Text => (plain::lexemes(&source), vec![]),
            Format::Html => (html::lexemes(&source, &options.tags), vec![]),
            Format::Xml => xml::lexemes(&source, &options.tags)?,
        };
        lexeme::break_at_unpaired(&mut lexemes);
        let by_lines = Options { splitting: Some(Splitting::PunctuationAndLines), ..options.clone() };
        let run = |lexemes: &[Lexeme]| {
            let keeps_lines = lexemes.iter().any(|lexeme| preformatted.binary_search(&lexeme.range.start).is_ok());
            let options = if keeps_lines { &by_lines } else { options };
            let (text, nodes) = tree::build(lexemes);
            let passage = Passage::new(text, tree::offsets(&nodes), options, guide)?;
            Ok(Run { range: lexemes[0].range.start..lexemes[lexemes.len() - 1].range.end, passage, nodes })
        };
        let runs = lexemes.split(|lexeme| lexeme.kind == Kind::Break).filter(|lexemes| !lexemes.is_empty());
        let runs = runs.map(run).collect::<Result<_>>()?;
        Ok(Self { source, runs })
    }

    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.runs.iter().flat_map(|run| run.passage.questions())
    }

    /// Takes one answer for each question.
    pub fn accept(&mut self, options: &Options, answers: &mut impl Iterator<Item = Hypothesis>) -> Result<()> {
        self.runs.iter_mut().try_for_each(|run| run.passage.accept(options, answers))
    }

    pub fn translation(&self, format: Format) -> String {
        let (mut output, mut done) = (String::new(), 0);
        for run in &self.runs {
            let translation = run.passage.translation();
            if translation.text != run.passage.text {
                output += &self.source[done..run.range.start];
                self.write(run, &translation, format, &mut output);
                done = run.range.end;
            }
        }
        output + &self.source[done..]
    }

    fn write(&self, run: &Run, translation: &Aligned, format: Format, output: &mut String) {
        let mut done = 0;
        for Insertion { range, markup, adds_space } in projection::project(&run.nodes, &run.passage.text, translation) {
            *output += &escaped(&translation.text[done..range.start.max(done)], format);
            *output += &self.source[markup];
            output.extend(adds_space.then_some(' '));
            done = range.end.max(done);
        }
        *output += &escaped(&translation.text[done..], format);
    }
}

fn escaped(text: &str, format: Format) -> Cow<'_, str> {
    match format {
        Format::Text => text.into(),
        Format::Html => htmlize::escape_text(text).replace('\u{a0}', "&nbsp;").into(),
        Format::Xml => htmlize::escape_text(text),
    }
}
