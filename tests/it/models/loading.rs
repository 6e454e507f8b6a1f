//! Models that must be refused, with an error that names the file and the cause.

use std::{fs, os::unix::fs::symlink, path::Path};

use parlance::model::{Model, Precision};
use serde_json::{Value, json};

use super::{copy_of, fixture, load, optimum_export};
use crate::reference::TINY_MODELS;

#[track_caller]
pub fn assert_refused(folder: &Path, words: &[&str]) {
    let error = format!("{:#}", load(folder, ":en-de").err().unwrap_or_else(|| panic!("it loads despite {words:?}")));
    assert!(words.iter().all(|word| error.contains(word)), "{error:?} lacks one of {words:?}");
}

fn set_field(file: &Path, pointer: &str, value: Value) {
    let mut json: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    *json.pointer_mut(pointer).unwrap() = value;
    fs::write(file, json.to_string()).unwrap();
}

#[test]
fn every_file_is_named_if_it_is_cut_short_or_missing() {
    for folder in TINY_MODELS.map(|name| copy_of(&[name])).into_iter().chain([optimum_export()]) {
        let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        for path in files.iter().filter(|path| !path.ends_with("tokenizer_config.json")) {
            let (name, whole) = (path.file_name().unwrap().to_str().unwrap(), fs::read(path).unwrap());
            for length in [0, 9, whole.len() / 2, whole.len() - 3] {
                fs::write(path, &whole[..length]).unwrap();
                assert_refused(folder.path(), &[name]);
            }
            fs::remove_file(path).unwrap();
            assert_refused(folder.path(), &["it has no", name]);
            fs::write(path, whole).unwrap();
        }
    }
}

#[test]
fn a_configuration_must_make_sense_and_fit_the_weights() {
    for (model, field, value, words) in [
        ("t5", "/model_type", json!("gpt2"), ["config.json", "gpt2"]),
        ("t5", "/num_heads", json!(0), ["config.json", "number of heads is 0"]),
        ("t5", "/d_kv", json!(u64::MAX), ["config.json", "head size"]),
        ("t5", "/relative_attention_max_distance", json!(1u64 << 40), ["config.json", "longest distance"]),
        ("t5", "/relative_attention_num_buckets", json!(1), ["config.json", "buckets"]),
        ("t5", "/layer_norm_epsilon", json!(-1), ["config.json", "epsilon"]),
        ("t5", "/eos_token_id", json!(139), ["config.json", "token 139"]),
        ("t5", "/d_ff", json!(73), ["model.safetensors", "[72, 32]"]),
        ("t5", "/num_layers", json!(3), ["model.safetensors", "no tensor encoder.block.2"]),
        ("t5", "/num_layers", json!(1), ["model.safetensors", "says 1 layers"]),
        ("t5", "/vocab_size", json!(100), ["tokenizer.json", "only 100 rows"]),
        ("marian", "/vocab_size", json!(20), ["vocab.json", "only 20 rows"]),
        ("marian", "/d_model", json!(-16), ["config.json", "-16"]),
        ("marian", "/d_model", json!(15), ["config.json", "among 2 heads"]),
        ("marian", "/decoder_attention_heads", json!(4), ["config.json", "different heads"]),
        ("marian", "/max_position_embeddings", json!(1u64 << 40), ["config.json", "number of positions"]),
        ("marian", "/activation_function", json!("mish"), ["config.json", "mish"]),
        ("marian", "/share_encoder_decoder_embeddings", json!(false), ["config.json", "its own embedding"]),
        ("m2m100", "/vocab_size", json!(100), ["config.json", "has only 100"]),
        ("bart", "/max_position_embeddings", json!(512), ["pytorch_model.bin", "[162, 16]"]),
    ] {
        let folder = copy_of(&[model]);
        set_field(&folder.path().join("config.json"), field, value);
        assert_refused(folder.path(), &words);
    }
}

#[test]
fn heads_that_are_too_wide_for_int8_need_f32() {
    let suggests_f32 = |head_size: usize, precision| {
        let folder = copy_of(&["t5"]);
        set_field(&folder.path().join("config.json"), "/d_kv", json!(head_size));
        let source = format!("{}:en-de", folder.path().display()).parse().unwrap();
        format!("{:#}", Model::load(&source, precision).err().unwrap()).contains("--precision f32")
    };
    assert!(suggests_f32(129, Precision::Int8));
    assert!(!suggests_f32(128, Precision::Int8) && !suggests_f32(129, Precision::F32));
}

#[test]
fn a_model_must_know_its_pairs() {
    for (pairs, cause) in [(":en-de,en-fi", "no tag for the language fi"), ("", "name its pairs")] {
        assert!(format!("{:#}", load(&fixture("marian"), pairs).err().unwrap()).contains(cause));
    }
}

#[test]
fn nothing_outside_the_folder_is_read() {
    let (folder, shard) = (copy_of(&["m2m100"]), "model-00001-of-00002.safetensors");
    let neighbour = copy_of(&["m2m100"]);
    let relative = Path::new("..").join(neighbour.path().file_name().unwrap()).join(shard);
    for path in [relative, neighbour.path().join(shard)] {
        set_field(&folder.path().join("model.safetensors.index.json"), "/weight_map/model.shared.weight", json!(path));
        assert_refused(folder.path(), &["model.safetensors.index.json", "outside the model's folder"]);
    }

    let folder = copy_of(&["m2m100"]);
    fs::remove_file(folder.path().join(shard)).unwrap();
    symlink(neighbour.path().join(shard), folder.path().join(shard)).unwrap();
    assert_refused(folder.path(), &[shard, "outside the model's folder"]);

    let folder = optimum_export();
    let path = folder.path().join("decoder_model_merged.onnx");
    let (mut graph, data) = (fs::read(&path).unwrap(), b"decoder_model_merged.onnx_data");
    let start = graph.windows(data.len()).position(|window| window == data).unwrap();
    graph[start..start + 3].copy_from_slice(b"../");
    fs::write(path, graph).unwrap();
    assert_refused(folder.path(), &["decoder_model_merged.onnx", "outside the model's folder"]);
}

#[test]
fn a_snapshot_in_a_hub_cache_loads_through_its_links() {
    let cache = tempfile::tempdir().unwrap();
    let (blobs, snapshot) = (cache.path().join("blobs"), cache.path().join("snapshots/1234"));
    [&blobs, &snapshot].into_iter().try_for_each(fs::create_dir_all).unwrap();
    for (index, name) in ["config.json", "tokenizer.json", "model.safetensors"].into_iter().enumerate() {
        fs::copy(fixture("t5").join(name), blobs.join(index.to_string())).unwrap();
        symlink(format!("../../blobs/{index}"), snapshot.join(name)).unwrap();
    }
    assert_eq!(load(&snapshot, ":en-de").unwrap().hash(), load(&fixture("t5"), ":en-de").unwrap().hash());
}

#[test]
fn a_pickle_is_never_run() {
    let folder = copy_of(&["bart"]);
    let made = folder.path().join("made");
    fs::write(folder.path().join("pytorch_model.bin"), format!("cos\nmkdir\n(V{}\ntR.", made.display())).unwrap();
    assert_refused(folder.path(), &["pytorch_model.bin"]);
    assert!(!made.exists());
}
