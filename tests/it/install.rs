//! Installing the other programs that tests run.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

#[track_caller]
pub fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&printed));
}

/// A folder under `target` in which `install` has run, once for this content of the `pins` in `tests/{group}`.
pub fn installed(group: &str, pins: &[&str], install: impl FnOnce(&Path)) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(group);
    let contents: Vec<u8> = pins.iter().flat_map(|pin| fs::read(source.join(pin)).unwrap()).collect();
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{group}-{:.12}", blake3::hash(&contents).to_hex()));
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("installed").exists() {
        pins.iter().for_each(|pin| _ = fs::copy(source.join(pin), folder.join(pin)).unwrap());
        install(&folder);
        fs::write(folder.join("installed"), "").unwrap();
    }
    folder
}

/// Node, with the packages that `tests/{group}` pins.
pub fn node(group: &str) -> Command {
    let folder = installed(group, &["package.json", "package-lock.json"], |folder| {
        run(Command::new("npm").args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(folder));
    });
    let mut node = Command::new("node");
    node.env("NODE_PATH", folder.join("node_modules"));
    node
}
