//! Models coming in from folders and the hub, and going out as exports.

mod catalog;
mod exports;
mod foreign;
pub mod hub;
mod loading;
mod tokens;
mod xlm;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use parlance::model::{Model, Precision};
use tempfile::TempDir;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// A folder with these fixtures' files.
fn copy_of(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = names.iter().flat_map(|name| fs::read_dir(fixture(name)).unwrap()).map(|entry| entry.unwrap().path());
    for file in files.filter(|path| path.is_file()) {
        fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    folder
}

/// Optimum's own export of the tiny Marian model.
fn optimum_export() -> TempDir {
    let folder = copy_of(&["marian", "marian/optimum"]);
    fs::remove_file(folder.path().join("pytorch_model.bin")).unwrap();
    folder
}

fn load(folder: &Path, pairs: &str) -> anyhow::Result<Arc<Model>> {
    Model::load(&format!("{}{pairs}", folder.display()).parse().unwrap(), Precision::F32)
}
