//! The crate's package and the files in `docker/`, checked against the source and the binary.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use regex::Regex;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.current_dir(ROOT).output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn help<'a>(subcommand: impl IntoIterator<Item = &'a str>) -> String {
    output_of(Command::new(env!("CARGO_BIN_EXE_parlance")).args(subcommand).arg("--help"))
}

/// The first group of each match.
fn captures<'a>(pattern: &str, text: &'a str) -> BTreeSet<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let paths = WalkDir::new(Path::new(ROOT).join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file())
}

fn text_of(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// The Rust files and those that they include, from the root.
fn files_that_building_needs() -> Vec<PathBuf> {
    let sources: Vec<_> = files_in("src").filter(|path| path.extension().is_some_and(|kind| kind == "rs")).collect();
    let mut included = vec![];
    for source in &sources {
        let text = text_of(source);
        let names = captures(r#"include_(?:str|bytes)!\(\s*"([^"]+)""#, &text);
        included.extend(names.into_iter().map(|name| source.with_file_name(name)));
    }
    assert!(included.iter().any(|path| path.ends_with("catalog.toml")), "the search misses included files");
    let root = fs::canonicalize(ROOT).unwrap();
    let from_root = |path: &PathBuf| path.canonicalize().unwrap().strip_prefix(&root).unwrap().to_owned();
    sources.iter().chain(&included).map(from_root).chain(["Cargo.toml".into(), "Cargo.lock".into()]).collect()
}

#[test]
fn the_package_and_the_images_context_hold_what_building_needs() {
    let package = output_of(Command::new(env!("CARGO")).args(["package", "--list", "--allow-dirty", "--offline"]));
    let ignore = text_of(".dockerignore");
    let context = captures(r"(?m)^!(.+)$", &ignore);
    for file in files_that_building_needs() {
        assert!(package.lines().any(|line| file == Path::new(line)), "add {file:?} to `include` in Cargo.toml");
        assert!(context.iter().any(|kept| file.starts_with(kept)), "let {file:?} through .dockerignore");
    }
}

#[test]
fn docker_sets_only_variables_that_the_server_reads() {
    let help = help(["serve"]);
    let known = captures(r"\[env:\s+(\w+)", &help);
    let text: String = files_in("docker").map(text_of).collect();
    let used = captures(r"\b(PARLANCE_\w+)", &text);
    assert!(used.contains("PARLANCE_LISTEN"), "the search misses variables");
    assert!(used.is_subset(&known), "`parlance serve` does not read {:?}", &used - &known);
}

#[test]
fn the_dockerfile_runs_only_commands_and_flags_that_exist() {
    let dockerfile = text_of("docker/Dockerfile");
    let commands = captures(r"(?m)(?:^RUN|^ +|&&) *parlance (.+)$", &dockerfile);
    assert!(!commands.is_empty(), "the search misses commands");
    for command in commands {
        let help = help(command.split(' ').take_while(|word| !word.starts_with('-')));
        let unknown = &captures(r"(--[\w-]+)", command) - &captures(r"(?m)^ +(?:-\w, )?(--[\w-]+)", &help);
        assert!(unknown.is_empty(), "`parlance {command}` has no {unknown:?}");
    }
}
