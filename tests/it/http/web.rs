//! The web page: how it is served, and its tests in Chromium, which are the scripts in tests/web.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use super::{ENOUGH, files_under, german, recipe};
use crate::{
    install::{installed, node, run},
    server::Server,
};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The one that `CHROMIUM` names, or else the one on the `PATH`, or else Debian's.
fn chromium() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).map(|folder| folder.join("chromium")).find(|program| program.is_file());
    env::var_os("CHROMIUM").map(PathBuf::from).or(on_path).unwrap_or_else(|| {
        let unpack = |folder: &Path| run(Command::new("bash").arg("chromium.sh").current_dir(folder));
        installed("web", &["chromium.sh"], unpack).join("chromium")
    })
}

fn check(server: &Server, script: &str) {
    run(node("web")
        .arg(in_repository("tests/web").join(script))
        .env("CHROMIUM", chromium())
        .env("SERVER_URL", &server.url)
        .envs(server.key.iter().map(|key| ("KEY", key)))
        .env("GERMAN", german(ENOUGH))
        .env("SHORT_RECIPE", recipe(5).to_string())
        .env("ENDLESS_RECIPE", recipe(1_000_000).to_string()));
}

#[test]
fn a_translator_can_do_the_whole_job() {
    check(&Server::tiny(), "flow.cjs");
}

#[test]
fn the_page_copes_with_keys_and_with_trouble() {
    let mut server = Server::tiny();
    server.lock();
    check(&server, "trouble.cjs");
}

#[test]
fn every_file_is_served_without_a_key_and_under_its_releases_hash() {
    let mut server = Server::tiny();
    server.lock();
    server.key = None;

    let page = server.get("/");
    assert_eq!(page.headers["cache-control"], "no-cache");
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none';") && policy.contains("frame-ancestors 'none'"), "{policy}");
    let html = page.text(200);
    let folder = html.split('"').find_map(|value| value.strip_suffix("/main.js")).unwrap();

    let source = in_repository("src/web");
    for file in files_under(&source) {
        if ["js", "css", "svg"].iter().any(|kind| file.extension().is_some_and(|it| it == *kind)) {
            let asset = server.get(&format!("/{folder}/{}", file.strip_prefix(&source).unwrap().display()));
            assert_eq!(asset.text(200), std::fs::read_to_string(&file).unwrap());
            assert_eq!(asset.headers["cache-control"], "max-age=31536000, immutable");
            assert_eq!(asset.headers["x-content-type-options"], "nosniff");
        }
    }
    server.get("/assets/0000000000000000/main.js").problem(404, "unknown_route", "main.js");
}
