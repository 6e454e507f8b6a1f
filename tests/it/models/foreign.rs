//! An Optimum export of an unknown family, against `transformers`. `scripts/foreign_fixture.py` writes the fixture.

use std::fs;

use futures::executor::block_on;
use parlance::{
    model::Token,
    translate::{Options, Priority, Workers},
};
use serde::Deserialize;
use tempfile::TempDir;

use super::{copy_of, fixture, load, loading::assert_refused};

const MERGED: &str = "decoder_model_merged.onnx";
const WITH_PAST: &str = "decoder_with_past_model.onnx";

#[derive(Deserialize)]
struct Case {
    source: String,
    source_tokens: Vec<Token>,
    greedy: Vec<Token>,
    beam: Vec<Token>,
}

fn export_without(files: &[&str]) -> TempDir {
    let folder = copy_of(&["pegasus"]);
    files.iter().for_each(|file| fs::remove_file(folder.path().join(file)).unwrap());
    folder
}

#[test]
fn each_kind_of_decoder_searches_as_transformers_does() {
    let cases: Vec<Case> = serde_json::from_slice(&fs::read(fixture("pegasus/reference/cases.json")).unwrap()).unwrap();
    let (pair, workers) = ("en-de".parse().unwrap(), Workers::start(1, Priority::Serving).unwrap());
    for removed in [&[][..], &[MERGED], &[MERGED, WITH_PAST]] {
        let folder = export_without(removed);
        let model = load(folder.path(), ":en-de").unwrap();
        for case in &cases {
            assert_eq!(model.source_tokens(pair, &case.source).unwrap(), case.source_tokens);
            let input = |beam| Options { beam, ..Options::new(model.clone(), pair) }.input(case.source_tokens.clone());
            let ours = block_on(workers.search(&model, vec![input(1), input(4)])).unwrap();
            assert_eq!([&ours[0].tokens, &ours[1].tokens], [&case.greedy, &case.beam], "without {removed:?}");
        }
    }
}

#[test]
fn a_file_that_is_cut_short_or_outside_the_folder_is_named() {
    let folder = export_without(&[MERGED]);
    for name in ["encoder_model.onnx", "decoder_model.onnx", WITH_PAST, "decoder_model.onnx_data"] {
        let path = folder.path().join(name);
        let whole = fs::read(&path).unwrap();
        for length in [0, whole.len() / 2, whole.len() - 3] {
            fs::write(&path, &whole[..length]).unwrap();
            assert_refused(folder.path(), &[name]);
        }
        fs::write(path, whole).unwrap();
    }
    let path = folder.path().join(WITH_PAST);
    let (mut graph, data) = (fs::read(&path).unwrap(), b"decoder_with_past_model.onnx_data");
    let start = graph.windows(data.len()).position(|window| window == data).unwrap();
    graph[start..start + 3].copy_from_slice(b"../");
    fs::write(path, graph).unwrap();
    assert_refused(folder.path(), &[WITH_PAST, "outside the model's folder"]);
}
