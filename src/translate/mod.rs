//! Translates texts: segment, protect, batch, restore.

mod allowance;
mod icu;
mod markup;
mod options;
mod passage;
mod priority;
mod protect;
mod question;
mod queue;
mod segment;
mod sentence;
mod soundness;
mod training_text;
mod workers;

use std::sync::Arc;

use anyhow::Result;

pub use self::{
    allowance::{Allowance, Refusal},
    markup::MarkupError,
    options::{Format, MAX_BEAM, Options, Splitting, TagRules},
    priority::Priority,
    training_text::{example, target_tokens},
    workers::Workers,
};
use self::{markup::Document, question::Question};
use crate::{
    decode::{Guide, Hypothesis},
    model::Model,
};

/// Preparing or restoring this many bytes takes about as long as handing them to another thread.
const HANDLED_IN_PLACE: usize = 2_000;

pub struct Translator {
    workers: Workers,
}

impl Translator {
    /// A model's weights are loaded when it is first asked to translate.
    pub fn start(threads: usize) -> Result<Self> {
        Ok(Self { workers: Workers::start(threads, Priority::Serving)? })
    }

    /// A translator for a job, which yields the processor to the one that serves.
    pub fn background(threads: usize) -> Result<Self> {
        Ok(Self { workers: Workers::start(threads, Priority::Background)? })
    }

    /// Frees the weights and caches of a model that no caller is waiting for.
    pub fn unload(&self, model: &Arc<Model>) {
        self.workers.unload(model);
    }

    /// Each text may hold any number of sentences. Dropping the future frees its work. The errors that are the
    /// caller's fault are a [`MarkupError`] and a [`Refusal`].
    pub async fn translate(&self, texts: Vec<String>, options: Options) -> Result<Vec<String>> {
        let size = texts.iter().map(String::len).sum();
        let mut draft = off_runtime(size, move || Draft::new(texts, options, None)).await?;
        while !draft.questions().is_empty() {
            let answers = self.answer(&draft).await?;
            draft = off_runtime(size, move || draft.accept(answers)).await?;
        }
        off_runtime(size, move || Ok(draft.translations())).await
    }

    /// As [`Self::translate`], on the calling thread, and with a guide for the search.
    pub fn translate_blocking(
        &self,
        texts: Vec<String>,
        options: &Options,
        guide: Option<&Arc<dyn Guide>>,
    ) -> Result<Vec<String>> {
        let mut draft = Draft::new(texts, options.clone(), guide)?;
        while !draft.questions().is_empty() {
            let answers = futures::executor::block_on(self.answer(&draft))?;
            draft = draft.accept(answers)?;
        }
        Ok(draft.translations())
    }

    /// Asks the model each question, and once more where its answer is unsound.
    async fn answer(&self, draft: &Draft) -> Result<Vec<Hypothesis>> {
        let (model, questions) = (&draft.options.model, draft.questions());
        let inputs = questions.iter().map(|question| question.input.clone()).collect();
        let mut answers = self.workers.search(model, inputs).await?;
        let (mut unsound, mut inputs) = (vec![], vec![]);
        for (Question { input, soundness }, answer) in questions.into_iter().zip(&mut answers) {
            if !soundness.holds_for(answer) {
                let mut input = input.clone();
                soundness.enforce(&mut input);
                inputs.push(input);
                unsound.push(answer);
            }
        }
        for (answer, better) in unsound.into_iter().zip(self.workers.search(model, inputs).await?) {
            *answer = better;
        }
        Ok(answers)
    }
}

async fn off_runtime<T: Send + 'static>(size: usize, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    if size <= HANDLED_IN_PLACE { work() } else { tokio::task::spawn_blocking(work).await? }
}

/// A request's texts, ready for the model.
struct Draft {
    documents: Vec<Document>,
    options: Options,
}

impl Draft {
    fn new(texts: Vec<String>, mut options: Options, guide: Option<&Arc<dyn Guide>>) -> Result<Self> {
        if let Some(adapter) = &options.adapter {
            options.model = adapter.applied_to(&options.model).clone();
        }
        let documents = texts.into_iter().map(|text| Document::new(text, &options, guide)).collect::<Result<_>>()?;
        Ok(Self { documents, options })
    }

    fn questions(&self) -> Vec<&Question> {
        self.documents.iter().flat_map(Document::questions).collect()
    }

    /// Takes one answer for each question, which may lead to further questions.
    fn accept(mut self, answers: Vec<Hypothesis>) -> Result<Self> {
        let mut answers = answers.into_iter();
        self.documents.iter_mut().try_for_each(|document| document.accept(&self.options, &mut answers))?;
        Ok(self)
    }

    fn translations(&self) -> Vec<String> {
        self.documents.iter().map(|document| document.translation(self.options.format)).collect()
    }
}
