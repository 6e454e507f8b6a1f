//! The command line, with a server and alone. This file holds what those tests share.

mod adapt;
mod manage;
mod reach;
mod translate;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{ENOUGH, german, recipe};
use crate::server::{Server, TINY_MODEL, parlance};

/// A user in a folder of their own.
struct User {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl User {
    /// With the tiny model and a data folder that no server holds.
    fn alone() -> Self {
        let model = Path::new(env!("CARGO_MANIFEST_DIR")).join(TINY_MODEL);
        Self::with(&[("PARLANCE_MODEL", model.to_str().unwrap()), ("PARLANCE_THREADS", "1")])
    }

    /// Knows only the server's data folder.
    fn of(server: &Server) -> Self {
        Self::with(&[("PARLANCE_DATA_DIR", server.data_dir().to_str().unwrap())])
    }

    fn with(variables: &[(&str, &str)]) -> Self {
        let mut user = Self { folder: tempfile::tempdir().unwrap(), variables: vec![] };
        variables.iter().for_each(|(name, value)| user.set(name, value));
        user
    }

    fn set(&mut self, variable: &str, value: &str) {
        self.variables.push((variable.into(), value.into()));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn save(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at its spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = parlance(&self.path("data"));
        command.args(line.split(' ')).current_dir(&self.folder).envs(self.variables.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn start(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(self.start(line))
    }

    fn pipe(&self, input: &str, line: &str) -> Ran {
        let mut child = self.start(line);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Ran::of(child)
    }

    fn save_recipe(&self, name: &str, steps: usize) {
        self.save(name, toml::to_string(&recipe(steps)).unwrap());
    }

    /// Returns the id of a new version for `ward`, which is not active.
    fn train(&self) -> String {
        self.save("ward.txt", german(ENOUGH));
        self.save_recipe("short.toml", 5);
        let ran = self.run("adapt ward ward.txt --recipe short.toml --no-activate --json");
        assert!(matches!(ran.code, Some(0 | 6)), "{}", ran.stderr);
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["versions"][0]["id"].as_str().unwrap().to_owned()
    }
}

impl Ran {
    fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    /// Of a command that must succeed.
    #[track_caller]
    fn text(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// Returns its standard output.
    #[track_caller]
    fn fails(self, code: i32, cause: &str) -> String {
        assert!(self.code == Some(code) && self.stderr.contains(cause), "{:?}: {}", self.code, self.stderr);
        self.stdout
    }
}
