//! Lifts the tensors out of an Optimum export, so that it runs and adapts as any other checkpoint does.

use std::{
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};

use super::{Checkpoint, Float, ReadBytes, Tensor, bytes_at, bytes_from, damaged};
use crate::{
    graph::{Parameter, parameters_in},
    model::{
        ModelSource,
        optimum_files::{FIRST_STEP, MERGED},
    },
};

/// `folder` is where the graphs are among the model's files: nothing, or a name and a slash.
pub fn open(source: &ModelSource, folder: &str, encoder: PathBuf) -> Result<Checkpoint> {
    let decoders = [FIRST_STEP, MERGED].map(|name| format!("{folder}{name}"));
    let (_, decoder) = source.first_of(&decoders.each_ref().map(String::as_str))?;
    let (mut files, mut tensors) = (Files::default(), HashMap::new());
    for (graph, stack) in [(&encoder, "encoder."), (&decoder, "")] {
        for parameter in parameters_in(&*files.open(graph)?).with_context(|| damaged(graph))? {
            let beside = parameter.file.as_ref().map(|file| source.file(&format!("{folder}{file}"))).transpose();
            let beside = beside.with_context(|| format!("cannot get the data of {}", graph.display()))?;
            let path = beside.as_ref().unwrap_or(graph);
            let tensor = tensor(&parameter, &files.open(path)?).with_context(|| damaged(path))?;
            tensors.insert(checkpoint_name(&format!("{stack}{}", parameter.name)).to_owned(), tensor);
        }
    }
    Ok(Checkpoint {
        path: encoder.with_file_name("*.onnx"),
        files: files.0.into_iter().map(|(path, _)| path).collect(),
        tensors,
    })
}

fn checkpoint_name(name: &str) -> &str {
    match name.strip_prefix("model.").unwrap_or(name) {
        // The one parameter that belongs to no layer.
        "bias" => "final_logits_bias",
        "encoder.shared.weight" | "decoder.shared.weight" => "shared.weight",
        name => name,
    }
}

/// Each is opened once, however many tensors it holds.
#[derive(Default)]
struct Files(Vec<(PathBuf, Arc<File>)>);

impl Files {
    fn open(&mut self, path: &Path) -> Result<Arc<File>> {
        if let Some((_, file)) = self.0.iter().find(|(known, _)| known == path) {
            return Ok(file.clone());
        }
        let file = Arc::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?);
        self.0.push((path.into(), file.clone()));
        Ok(file)
    }
}

fn tensor(parameter: &Parameter, file: &Arc<File>) -> Result<Tensor> {
    let (mut shape, mut bytes) = (parameter.shape.clone(), bytes_at(file, parameter.offset));
    let (float, size) = match parameter.data_type {
        1 => (Float::F32, 4),
        10 => (Float::F16, 2),
        16 => (Float::Bf16, 2),
        other => return Ok(Tensor { shape, float: Err(format!("ONNX's type {other}")), bytes }),
    };
    let end =
        shape.iter().fold(size, |length: usize, &axis| length.saturating_mul(axis)).saturating_add(parameter.offset);
    ensure!(end as u64 <= file.metadata()?.len(), "it ends before {} does", parameter.name);
    if parameter.is_transposed {
        bytes = (if size == 4 { transposed::<u32> } else { transposed::<u16> })(bytes, [shape[0], shape[1]]);
        shape.reverse();
    }
    Ok(Tensor { shape, float: Ok(float), bytes })
}

fn transposed<T: bytemuck::Pod + Send>(bytes: Arc<ReadBytes>, [rows, columns]: [usize; 2]) -> Arc<ReadBytes> {
    bytes_from(move || {
        let [mut stored, mut flipped] = [(); 2].map(|()| bytemuck::zeroed_vec::<T>(rows * columns));
        bytes(bytemuck::cast_slice_mut(&mut stored), 0)?;
        transpose::transpose(&stored, &mut flipped, columns, rows);
        Ok(flipped)
    })
}
