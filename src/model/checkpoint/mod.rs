//! A model's stored tensors, read on demand.

mod optimum;
mod pickle;
mod pytorch;
mod safetensors;
mod xlm;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::File,
    io,
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use half::{bf16, f16};
use parking_lot::Mutex;
use serde::Deserialize;

pub use self::xlm::XlmFile;
use super::{
    ModelSource,
    export::ONNX_DATA,
    optimum_files::{ENCODER, ENCODER_IN_FOLDER},
    source::read_json,
};

const FILES: [&str; 7] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    ONNX_DATA,
    ENCODER,
    ENCODER_IN_FOLDER,
];

/// The files stay open and are read piece by piece, so their f32 values take no memory of ours.
pub struct Checkpoint {
    /// The file that lists the tensors.
    path: PathBuf,
    files: Vec<PathBuf>,
    tensors: HashMap<String, Tensor>,
}

#[derive(Clone)]
struct Tensor {
    shape: Vec<usize>,
    /// The error is the name of a type that is no floating-point number.
    float: Result<Float, String>,
    bytes: Arc<ReadBytes>,
}

/// Fills a buffer with a tensor's bytes from an offset on.
type ReadBytes = dyn Fn(&mut [u8], usize) -> io::Result<()> + Send + Sync;

#[derive(Clone, Copy)]
enum Float {
    F32,
    F16,
    Bf16,
}

/// Says which shard holds each tensor.
#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Checkpoint {
    pub fn open(source: &ModelSource) -> Result<Self> {
        let (name, path) = source.first_of(&FILES)?;
        if let Some(folder) = name.strip_suffix(ENCODER) {
            return optimum::open(source, folder, path);
        }
        let files = if has_extension(&path, "json") { shards(source, &path)? } else { vec![path.clone()] };
        let mut tensors = HashMap::new();
        for file in &files {
            let list = if has_extension(file, "bin") { pytorch::list } else { safetensors::list };
            tensors.extend(list(file).with_context(|| damaged(file))?);
        }
        Ok(Self { path, files, tensors })
    }

    /// Takes each tensor's name, shape and values.
    pub fn in_memory(tensors: impl Iterator<Item = (String, Vec<usize>, Vec<f32>)>) -> Self {
        let tensor = |(name, shape, values): (String, Vec<usize>, Vec<f32>)| {
            let bytes = move |buffer: &mut [u8], offset: usize| {
                buffer.copy_from_slice(&bytemuck::cast_slice(&values)[offset..][..buffer.len()]);
                Ok(())
            };
            (name, Tensor { shape, float: Ok(Float::F32), bytes: Arc::new(bytes) })
        };
        Self { path: "the version".into(), files: vec![], tensors: tensors.map(tensor).collect() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn hash(&self) -> Result<String> {
        hash_of(&self.files)
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Reads a range of a tensor's values.
    pub fn reader(&self, name: &str, shape: &[usize]) -> Result<impl Fn(Range<usize>) -> io::Result<Vec<f32>> + use<>> {
        let path = self.path.display();
        let tensor = self.find(name).with_context(|| format!("{path} has no tensor {name}"))?;
        let stored = &tensor.shape;
        ensure!(stored == shape, "{path}: {name} has the shape {stored:?}, but the configuration says {shape:?}");
        let read = match &tensor.float {
            Ok(Float::F32) => read_as_f32::<f32>,
            Ok(Float::F16) => read_as_f32::<f16>,
            Ok(Float::Bf16) => read_as_f32::<bf16>,
            Err(other) => return Err(anyhow!("{path}: {name} is stored as {other}, not as 16- or 32-bit floats")),
        };
        let bytes = tensor.bytes.clone();
        Ok(move |range| read(&*bytes, range))
    }

    /// A checkpoint that was saved without its output projection has no `model.` before its names.
    fn find(&self, name: &str) -> Option<&Tensor> {
        self.tensors.get(name).or_else(|| self.tensors.get(name.strip_prefix("model.")?))
    }
}

pub fn hash_of(files: &[PathBuf]) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update_reader(File::open(file)?)?;
    }
    Ok(hasher.finalize().to_string())
}

pub fn damaged(file: &Path) -> String {
    format!("{} is damaged or cut short", file.display())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|its| its == extension)
}

fn shards(source: &ModelSource, index: &Path) -> Result<Vec<PathBuf>> {
    let names: BTreeSet<_> = read_json::<Index>(index)?.weight_map.into_values().collect();
    let files: Result<_> = names.iter().map(|name| source.file(name)).collect();
    files.with_context(|| format!("cannot get the shards in {}", index.display()))
}

fn read_as_f32<T: bytemuck::Pod + Into<f32>>(bytes: &ReadBytes, range: Range<usize>) -> io::Result<Vec<f32>> {
    let mut values = bytemuck::zeroed_vec::<T>(range.len());
    bytes(bytemuck::cast_slice_mut(&mut values), range.start * size_of::<T>())?;
    Ok(values.into_iter().map(T::into).collect())
}

/// The bytes of a file from `start` on.
fn bytes_at(file: &Arc<File>, start: usize) -> Arc<ReadBytes> {
    let file = file.clone();
    Arc::new(move |buffer, offset| file.read_exact_at(buffer, (start + offset) as u64))
}

/// Bytes that can only be made all at once. They are kept from the first piece that is read until the last.
fn bytes_from<T: bytemuck::Pod + Send>(
    make: impl Fn() -> io::Result<Vec<T>> + Send + Sync + 'static,
) -> Arc<ReadBytes> {
    let kept = Mutex::new(None);
    Arc::new(move |buffer, offset| {
        let mut kept = kept.lock();
        let (whole, end) = (kept.take().map_or_else(&make, Ok)?, offset + buffer.len());
        buffer.copy_from_slice(&bytemuck::cast_slice(&whole)[offset..end]);
        *kept = (end < size_of_val(&*whole)).then_some(whole);
        Ok(())
    })
}
