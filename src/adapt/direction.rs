//! One direction of translation, as a job uses it.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    decode::Guide,
    model::{Adapter, Example, Model},
    text::Pair,
    translate::{Options, Translator, example},
};

#[derive(Clone)]
pub struct Direction<'a> {
    translator: &'a Translator,
    pub options: Options,
}

impl<'a> Direction<'a> {
    pub fn new(translator: &'a Translator, model: &Arc<Model>, pair: Pair) -> Self {
        Self { translator, options: Options::new(model.clone(), pair) }
    }

    pub fn with(&self, adapter: Option<&Arc<Adapter>>) -> Self {
        let mut changed = self.clone();
        changed.options.adapter = adapter.cloned();
        changed
    }

    pub fn translate(&self, sentences: &[String]) -> Result<Vec<String>> {
        self.translate_guided(sentences, None)
    }

    pub fn translate_guided(&self, sentences: &[String], guide: Option<&Arc<dyn Guide>>) -> Result<Vec<String>> {
        self.translator.translate_blocking(sentences.into(), &self.options, guide)
    }

    /// `None` if the model cannot learn from these sentences.
    pub fn example(&self, source: &str, target: &str) -> Result<Option<Example>> {
        example(&self.options.model, self.options.pair, source, target)
    }
}
