//! Taking a version to another server.

use std::io::{Cursor, Read};

use serde_json::{Value, json};
use zip::ZipArchive;

use super::{ENOUGH, contains, model_flag, other_model, zipped};
use crate::server::{Server, id};

/// A server, its active version and that version's bundle.
fn origin() -> (Server, Value, Vec<u8>) {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let version = server.activate(&server.train("ward", 0));
    let download = server.get(&format!("/v1/versions/{}/download?format=bundle", id(&version)));
    assert_eq!((download.status, download.headers["content-type"].as_bytes()), (200, &b"application/zip"[..]));
    (server, version, download.body)
}

fn entry(bundle: &[u8], name: &str) -> Vec<u8> {
    let mut contents = Vec::new();
    ZipArchive::new(Cursor::new(bundle)).unwrap().by_name(name).unwrap().read_to_end(&mut contents).unwrap();
    contents
}

fn with_manifest_field(bundle: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    let mut manifest: Value = serde_json::from_slice(&entry(bundle, "version.json")).unwrap();
    *manifest.pointer_mut(pointer).unwrap() = value;
    let weights = entry(bundle, "adapter.safetensors");
    zipped([("version.json", manifest.to_string().into_bytes()), ("adapter.safetensors", weights)])
}

#[test]
fn a_bundle_translates_the_same_on_another_server() {
    let (origin, version, bundle) = origin();
    let sample = version["report"]["samples"][0]["source"].as_str().unwrap();
    assert!(!contains(&entry(&bundle, "version.json"), sample));

    let other = Server::tiny();
    let imported = other.post_bytes("/v1/versions", bundle.clone()).json(201);
    assert_eq!((&imported["id"], &imported["lineage"]), (&version["id"], &version["lineage"]));
    assert_eq!(other.answer_of("ward")["version"], Value::Null);
    assert_eq!(other.post_bytes("/v1/versions", bundle).json(200), imported);
    other.activate(&imported);
    assert_eq!(other.answer_of("ward"), origin.answer_of("ward"));
}

#[test]
fn a_bad_bundle_stores_nothing() {
    let (origin, version, bundle) = origin();
    origin.get(&format!("/v1/versions/{}/download?format=tar", id(&version))).problem(
        400,
        "invalid_parameter",
        "bundle",
    );

    let other = Server::tiny();
    let changed = |pointer, value| with_manifest_field(&bundle, pointer, value);
    for (file, cause) in [
        (Vec::new(), "not a bundle"),
        (bundle[..bundle.len() / 2].to_vec(), "not a bundle"),
        (changed("/format", json!(2)), "upgrade"),
        (changed("/version/id", json!("../format")), "not an id"),
        (changed("/version/weights_hash", json!("0")), "damaged"),
        (changed("/version/lineage/recipe/rank", json!(0)), "rank"),
        (changed("/version/lineage/recipe/rank", json!(5)), "shape"),
        (changed("/version/lineage/recipe/tune", json!("all")), "shape"),
        (changed("/version/goals/0/domain", json!("a/b")), "cannot name a domain"),
        (changed("/version/goals/0/domain", json!("general")), "no domain"),
    ] {
        other.post_bytes("/v1/versions", file).problem(422, "invalid_bundle", cause);
    }
    other.assert_stores_nothing();

    let model = other_model();
    let stranger = Server::start(&[&model_flag(&model, "en-de")]);
    let hash = version["lineage"]["model"]["hash"].as_str().unwrap();
    stranger.post_bytes("/v1/versions", bundle).problem(409, "model_missing", hash);
    stranger.assert_stores_nothing();
}
