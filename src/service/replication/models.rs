//! Making sure that a replica translates with the same models as its primary.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{
    service::{
        Service, listed,
        records::{ChoiceRecord, ModelId, State},
    },
    text::Pair,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct ModelsInUse {
    /// Those of `--model`, in order.
    named: Vec<NamedModel>,
    /// They count only if none is named.
    pub choices: Vec<ChoiceRecord>,
}

#[derive(Clone, Serialize, Deserialize)]
struct NamedModel {
    model: ModelId,
    pairs: Vec<Pair>,
}

impl ModelsInUse {
    pub fn of(service: &Service, state: &State) -> Self {
        let named = service.shelf.named().iter();
        Self {
            named: named.map(|model| NamedModel { model: ModelId::of(model), pairs: model.pairs().to_vec() }).collect(),
            choices: state.choices.iter().map(|choice| ChoiceRecord::clone(choice)).collect(),
        }
    }

    /// Blocks while it downloads those of the catalog.
    pub fn obtain(&self, service: &Service) -> Result<()> {
        let own = Self::of(service, &service.snapshot());
        ensure!(
            own.identities().eq(self.identities()),
            "the primary's models are {}, and this replica's are {}; restart it with the same --model flags",
            self.describe(),
            own.describe()
        );
        for ChoiceRecord { pair, model, .. } in self.choices.iter().filter(|_| self.named.is_empty()) {
            service.model_with_hash(model).with_context(|| format!("cannot get the primary's model for {pair}"))?;
        }
        Ok(())
    }

    /// A name is only a path, which may differ between machines.
    fn identities(&self) -> impl Iterator<Item = (&str, &[Pair])> {
        self.named.iter().map(|named| (named.model.hash.as_str(), named.pairs.as_slice()))
    }

    fn describe(&self) -> String {
        if self.named.is_empty() {
            return "the catalog's".to_owned();
        }
        let describe = |NamedModel { model, pairs }: &NamedModel| {
            format!("{} (hash {}, for {})", model.name, model.hash, listed(pairs))
        };
        listed(self.named.iter().map(describe))
    }
}
