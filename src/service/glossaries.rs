//! Storing a domain's glossaries, one for each pair.

use std::{collections::BTreeSet, fs};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Access, Code, Error, Result, Service, Spool, listed,
    records::{DomainRecord, GlossaryRecord, check_domain_name},
};
use crate::text::{Glossary, GlossaryError, GlossaryFormat, Pair};

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GlossaryOptions {
    /// Needed unless the domain has just one.
    pub pair: Option<Pair>,
    /// By default an upload's content decides, and a download is JSON.
    #[param(inline)]
    pub format: Option<GlossaryFormat>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GlossarySummary {
    pub pair: Pair,
    /// Null if its file is damaged.
    pub entries: Option<usize>,
}

impl GlossarySummary {
    pub(super) fn of((&pair, record): (&Pair, &GlossaryRecord)) -> Self {
        Self { pair, entries: record.entries() }
    }
}

impl From<GlossaryError> for Error {
    fn from(error: GlossaryError) -> Self {
        Code::InvalidGlossary.because(error)
    }
}

impl Service {
    /// Refuses what can be refused before the file arrives. Returns the pair that it is for.
    pub fn check_glossary(&self, access: &Access, domain: &str, options: &GlossaryOptions) -> Result<Pair> {
        access.check_domain(domain)?;
        check_domain_name(domain)?;
        let pair = choose_pair(options.pair, self.snapshot().domains.get(domain).map(AsRef::as_ref))?;
        self.check_translated(pair).map(|()| pair)
    }

    /// Creates the domain if it is new. Also returns whether the pair had no glossary before.
    pub fn put_glossary(
        &self,
        access: &Access,
        domain: &str,
        options: &GlossaryOptions,
        spool: &Spool,
    ) -> Result<(GlossarySummary, bool)> {
        let pair = self.check_glossary(access, domain, options)?;
        let [file] = spool.files() else { return Err(Code::InvalidGlossary.because("send the glossary as one file")) };
        let glossary = Glossary::parse(&fs::read(&file.path)?, options.format, pair)?;
        let file = self.store.synced_file(&glossary.to_file(GlossaryFormat::Json))?;
        let record = GlossaryRecord::new(glossary);
        let summary = GlossarySummary::of((&pair, &record));
        self.change_with_files(|state, batch| {
            batch.add_file(record.file(), file);
            Ok((summary, state.domain_mut(domain).glossaries.insert(pair, record).is_none()))
        })
    }

    pub fn glossary_file(
        &self,
        access: &Access,
        domain: &str,
        pair: Option<Pair>,
        format: GlossaryFormat,
    ) -> Result<Vec<u8>> {
        Ok(stored(access.domain(&self.snapshot(), domain)?, pair)?.1.terms()?.to_file(format))
    }

    pub fn delete_glossary(&self, access: &Access, domain: &str, pair: Option<Pair>) -> Result<GlossarySummary> {
        self.change(|state| {
            let summary = GlossarySummary::of(stored(access.domain(state, domain)?, pair)?);
            state.domain_mut(domain).glossaries.remove(&summary.pair);
            Ok(summary)
        })
    }
}

fn stored(domain: &DomainRecord, pair: Option<Pair>) -> Result<(&Pair, &GlossaryRecord)> {
    let unknown = || {
        let name = &domain.name;
        Code::UnknownGlossary
            .because(format!("the domain {name} has no such glossary; look at the domain to see its glossaries"))
    };
    if domain.glossaries.is_empty() {
        return Err(unknown());
    }
    domain.glossaries.get_key_value(&choose_pair(pair, Some(domain))?).ok_or_else(unknown)
}

fn choose_pair(named: Option<Pair>, domain: Option<&DomainRecord>) -> Result<Pair> {
    let own = domain.into_iter().flat_map(|domain| domain.pairs.keys().chain(domain.glossaries.keys()));
    let own = Vec::from_iter(own.collect::<BTreeSet<_>>());
    match (named, &own[..]) {
        (Some(pair), _) | (None, &[&pair]) => Ok(pair),
        (None, []) => Err(Code::InvalidParameter.because("say which pair the glossary is for, such as en-de")),
        (None, _) => Err(Code::InvalidParameter.because(format!("choose a pair: the domain has {}", listed(own)))),
    }
}
