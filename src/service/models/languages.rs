//! The models' languages, and telling which of them a text is in.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    model::CATALOG,
    service::{Result, Service},
    text::{Detection, Lang, detect},
};

impl Service {
    pub fn served_languages(&self) -> BTreeSet<Lang> {
        self.served_pairs().flat_map(|pair| [pair.source, pair.target]).collect()
    }

    /// The languages that a short text is taken for. Among all of the catalog's, detection would often be wrong.
    pub(in crate::service) fn usual_languages(&self) -> Vec<Lang> {
        let state = self.snapshot();
        let is_usual = |lang: &Lang| {
            let is_in_use = state.choices.iter().any(|choice| choice.pair.source == *lang);
            !self.shelf.named().is_empty() || CATALOG.usual_languages.contains(lang) || is_in_use
        };
        self.served_languages().into_iter().filter(is_usual).collect()
    }

    /// The language of each text.
    pub async fn detect(self: &Arc<Self>, texts: Vec<String>) -> Result<Vec<Detection>> {
        let likely = self.usual_languages();
        let _ticket = self.admission.enter(&texts)?;
        self.blocking(move |_| Ok(texts.iter().map(|text| detect(text, &likely)).collect())).await
    }
}
