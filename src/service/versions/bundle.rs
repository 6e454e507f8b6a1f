//! Bundles: a version as a zip file that another server takes. Its samples stay behind, since they are users' text.

use std::{
    collections::BTreeSet,
    fmt::Display,
    fs::File,
    io::{Read, Seek, Write},
};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    model::{self, Adapter, ExportFormat, Tuning},
    service::{
        Access, Code, Error, Result, Service, Spool, Version,
        models::check_serves,
        records::{GENERAL, VersionRecord, check_domain_name},
    },
};

const FORMAT: u32 = 1;
const MANIFEST: &str = "version.json";
const WEIGHTS: &str = "adapter.safetensors";
const MAX_MANIFEST_BYTES: u64 = 16 << 20;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DownloadOptions {
    #[serde(default)]
    #[param(inline)]
    pub format: DownloadFormat,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DownloadFormat {
    /// The weight changes, lineage and report, for another server with the same model.
    #[default]
    Bundle,
    /// The model with the version merged in, as `transformers` saves one.
    Safetensors,
    /// The model with the version merged in, as Optimum exports one.
    Onnx,
}

pub struct Imported {
    pub version: Version,
    /// False if the server already had it.
    pub is_new: bool,
}

#[derive(Serialize, Deserialize)]
struct Manifest<V> {
    format: u32,
    version: V,
}

impl Service {
    /// Returns a zip file without a name, which is gone once it is closed.
    pub fn download(&self, access: &Access, id: &str, format: DownloadFormat) -> Result<File> {
        let version = access.version(&self.snapshot(), id)?.clone();
        let file = self.store.scratch()?.into_file();
        match format {
            DownloadFormat::Bundle => Ok(write_bundle(file, &version, &self.read_weights(&version)?)?),
            DownloadFormat::Safetensors => self.export(file, &version, ExportFormat::Safetensors),
            DownloadFormat::Onnx => self.export(file, &version, ExportFormat::Onnx),
        }
    }

    fn export(&self, mut file: File, version: &VersionRecord, format: ExportFormat) -> Result<File> {
        let pairs: BTreeSet<_> = version.goals.iter().map(|goal| goal.pair).collect();
        let manifest = model::Manifest { pairs: pairs.into_iter().collect(), version: Some(version.id.to_string()) };
        let model = self.model_of(version)?;
        model.ensure_exports_as(format).map_err(|error| Code::InvalidParameter.because(error))?;
        model.export(format, &*self.load_adapter(version)?, &manifest, &mut file)?;
        file.rewind()?;
        Ok(file)
    }

    /// Adds a bundle's version, and its domains and pairs, without activating it. It keeps its id.
    pub fn import(&self, access: &Access, spool: &Spool) -> Result<Imported> {
        let [file] = spool.files() else { return Err(invalid("send exactly one file")) };
        let mut zip = ZipArchive::new(File::open(&file.path)?).map_err(invalid)?;
        let version = read_manifest(&mut zip)?;
        version.goals.iter().try_for_each(|goal| access.check_domain(&goal.domain))?;
        // Weights are read into memory, so no more is unpacked than a version of their model can have.
        let weights =
            read_entry(&mut zip, WEIGHTS, Adapter::most_bytes(self.model_with_hash(&version.lineage.model)?))?;
        if VersionRecord::hash_weights(&weights) != version.weights_hash {
            return Err(invalid("its weights are damaged"));
        }
        let version = VersionRecord { has_samples: false, weights_bytes: weights.len() as u64, ..version };
        self.check_fit(&version, &weights)?;
        let (id, file) = (version.id.clone(), self.store.synced_file(&weights)?);
        let is_new = self.change_with_files(|state, batch| match state.versions.get(&id) {
            Some(existing) if existing.weights_hash == version.weights_hash => Ok(false),
            Some(_) => Err(Code::VersionExists.because(format!("another version has the id {id}; delete it first"))),
            None => {
                for goal in &version.goals {
                    state.pair_mut(goal);
                }
                batch.add_file(version.weights_file(), file);
                state.versions.put(version);
                Ok(true)
            }
        })?;
        Ok(Imported { version: self.version(access, &id)?, is_new })
    }

    fn check_fit(&self, version: &VersionRecord, weights: &[u8]) -> Result<()> {
        let model = self.model_with_hash(&version.lineage.model)?;
        let adapter = Adapter::from_bytes(model, weights).map_err(|error| invalid(format!("{error:#}")))?;
        // A job that goes on from the version reserves memory by its recipe.
        let recipe = &version.lineage.recipe;
        recipe.validate().map_err(invalid)?;
        let has_its_rank = adapter.changes().values().all(|change| change.rank == recipe.rank);
        if !has_its_rank || adapter.own_model().is_some() != (recipe.tune == Tuning::All) {
            return Err(invalid("its weights are not of the shape that its recipe gives"));
        }
        if version.goals.is_empty() || version.has_domain(GENERAL) {
            return Err(invalid("it names no domain that can be adapted to"));
        }
        for goal in &version.goals {
            check_domain_name(&goal.domain).map_err(invalid)?;
            check_serves(model, goal.pair)?;
        }
        Ok(())
    }
}

fn invalid(cause: impl Display) -> Error {
    Code::InvalidBundle.because(format!("this is not a bundle as Parlance makes them: {cause}"))
}

fn write_bundle(file: File, version: &VersionRecord, weights: &[u8]) -> anyhow::Result<File> {
    let version = VersionRecord { has_samples: false, ..version.clone() };
    let manifest = serde_json::to_vec_pretty(&Manifest { format: FORMAT, version })?;
    let mut zip = ZipWriter::new(file);
    for (name, contents) in [(MANIFEST, manifest.as_slice()), (WEIGHTS, weights)] {
        zip.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
        zip.write_all(contents)?;
    }
    let mut file = zip.finish()?;
    file.rewind()?;
    Ok(file)
}

fn read_manifest(zip: &mut ZipArchive<File>) -> Result<VersionRecord> {
    // The format comes first: a newer one may not parse, and deserves a better message than that.
    let manifest = read_entry(zip, MANIFEST, MAX_MANIFEST_BYTES)?;
    let Manifest::<serde::de::IgnoredAny> { format, .. } = serde_json::from_slice(&manifest).map_err(invalid)?;
    if format > FORMAT {
        let detail = format!("the bundle has format {format}, and this server reads up to {FORMAT}; upgrade Parlance");
        return Err(Code::InvalidBundle.because(detail));
    }
    Ok(serde_json::from_slice::<Manifest<_>>(&manifest).map_err(invalid)?.version)
}

fn read_entry(zip: &mut ZipArchive<File>, name: &str, max_bytes: u64) -> Result<Vec<u8>> {
    let unreadable = |cause: &dyn Display| invalid(format!("{name}: {cause}"));
    let entry = zip.by_name(name).map_err(|error| unreadable(&error))?;
    let mut contents = Vec::new();
    entry.take(max_bytes + 1).read_to_end(&mut contents).map_err(|error| unreadable(&error))?;
    if contents.len() as u64 > max_bytes {
        return Err(unreadable(&format!("it unpacks to more than {max_bytes} bytes")));
    }
    Ok(contents)
}
