//! A real `parlance serve` process, on a free port and a data folder of its own.

use std::{
    fmt::Debug,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    str::FromStr,
    time::{Duration, Instant},
};

use reqwest::{
    Method,
    blocking::{Body, Client, RequestBuilder},
    header::HeaderMap,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::under_test::device_under_test;

/// Random weights: its output is gibberish, but always the same.
pub const TINY_MODEL: &str = "tests/fixtures/t5:en-de,de-en";
/// Only there so that a hang fails instead of lasting for ever.
const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Server {
    pub url: String,
    /// The flags of the next start.
    pub flags: Vec<String>,
    /// Sent with every request.
    pub key: Option<String>,
    /// Of the next start.
    pub variables: Vec<(String, String)>,
    process: Child,
    folder: TempDir,
    client: Client,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub fn parlance(data_dir: &Path) -> Command {
    isolated(Command::new(env!("CARGO_BIN_EXE_parlance")), data_dir)
}

/// On the device under test, and without the variables by which a test could reach the user's own server or S3 store.
pub fn isolated(mut command: Command, data_dir: &Path) -> Command {
    let is_setting = |name: &[u8]| name.starts_with(b"AWS_") || name.starts_with(b"PARLANCE_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_setting(name.as_encoded_bytes())) {
        command.env_remove(name);
    }
    command.env("PARLANCE_DATA_DIR", data_dir).env("PARLANCE_DEVICE", device_under_test());
    command
}

/// `parlance serve` on a free port.
pub fn serve_command(data_dir: &Path) -> Command {
    let mut command = parlance(data_dir);
    command.arg("serve").current_dir(env!("CARGO_MANIFEST_DIR")).env("PARLANCE_LISTEN", "127.0.0.1:0");
    command
}

impl Server {
    /// On the tiny model. Automatic jobs start at once, and take a second.
    pub fn tiny() -> Self {
        Self::tiny_with(&["--quiet-seconds=0"])
    }

    pub fn tiny_with(flags: &[&str]) -> Self {
        Self::start(&[&["--model", TINY_MODEL, "--threads=1", "--budget-seconds=1"], flags].concat())
    }

    /// With just these flags, so on the default models unless they name others. Returns once it is ready.
    pub fn start(flags: &[&str]) -> Self {
        Self::start_in(&[], flags)
    }

    /// With these variables in its environment.
    pub fn start_in(variables: &[(&str, &str)], flags: &[&str]) -> Self {
        Self::launch(variables, flags).ready()
    }

    /// Returns as soon as it listens.
    pub fn launch(variables: &[(&str, &str)], flags: &[&str]) -> Self {
        let variables: Vec<_> = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let folder = tempfile::tempdir().unwrap();
        let flags: Vec<_> = flags.iter().map(ToString::to_string).collect();
        let client = Client::builder().no_proxy().timeout(TIMEOUT).build().unwrap();
        let process = spawn(folder.path(), &variables, &flags);
        let mut server = Self { url: String::new(), key: None, process, variables, flags, folder, client };
        server.read_address();
        server
    }

    pub fn ready(mut self) -> Self {
        assert_eq!(self.next_line(), "ready");
        self
    }

    fn read_address(&mut self) {
        self.url = self.next_line().strip_prefix("listening on ").expect("it prints its address").to_owned();
    }

    /// Of its standard output, or nothing once it has ended. The buffer is too small to take any of the line after.
    fn next_line(&mut self) -> String {
        let output = BufReader::with_capacity(1, self.process.stdout.as_mut().unwrap());
        output.lines().next().transpose().unwrap().unwrap_or_default()
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Sends SIGTERM, and waits for the exit.
    pub fn terminate(&mut self) -> ExitStatus {
        self.send_sigterm();
        self.wait()
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.process.wait().unwrap()
    }

    pub fn send_sigterm(&self) {
        self.signal("TERM");
    }

    pub fn signal(&self, name: &str) {
        signal(&self.process, name);
    }

    /// Kills it if it still runs, and starts it on the same data folder.
    pub fn restart(&mut self) {
        self.kill();
        self.process = spawn(self.folder.path(), &self.variables, &self.flags);
        self.read_address();
        assert_eq!(self.next_line(), "ready");
    }

    /// Kills it if it still runs, and returns the log of a start that must fail.
    pub fn refusal_to_restart(&mut self) -> String {
        self.kill();
        self.process = spawn(self.folder.path(), &self.variables, &self.flags);
        assert_eq!(self.next_line(), "");
        assert!(!self.process.wait().unwrap().success());
        self.log()
    }

    pub fn pid(&self) -> i32 {
        self.process.id() as i32
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url));
        self.key.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
    }

    pub fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path))
    }

    pub fn post(&self, path: &str, json: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&json))
    }

    pub fn patch(&self, path: &str, json: Value) -> Reply {
        Reply::to(self.request(Method::PATCH, path).json(&json))
    }

    pub fn post_bytes(&self, path: &str, body: impl Into<Body>) -> Reply {
        Reply::to(self.request(Method::POST, path).body(body))
    }

    pub fn upload(&self, domain: &str, query: &str, file: impl Into<Body>) -> Reply {
        self.post_bytes(&format!("/v1/domains/{domain}/corpora?{query}"), file)
    }

    /// The `translations` of a request that must succeed.
    #[track_caller]
    pub fn translate(&self, request: Value) -> Vec<Value> {
        self.post("/v1/translate", request).json(200)["translations"].as_array().unwrap().clone()
    }

    /// The job as it is now and after each change, until it finishes.
    pub fn events(&self, job: &Value) -> impl Iterator<Item = Value> + use<> {
        let response = self.request(Method::GET, &format!("/v1/jobs/{}/events", id(job))).send().unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let lines = BufReader::new(response).lines().map(Result::unwrap);
        lines.filter_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    }

    /// Waits for a job to finish, and returns it.
    pub fn finished(&self, job: &Value) -> Value {
        self.events(job).last().expect("the first event comes at once")
    }

    /// Waits for a job that must succeed, and returns its first version.
    #[track_caller]
    pub fn version_of(&self, job: &Value) -> Value {
        let job = self.finished(job);
        assert_eq!(job["state"], "succeeded", "{job}");
        self.get(&format!("/v1/versions/{}", job["versions"][0].as_str().unwrap())).json(200)
    }
}

pub fn signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// A number that a variable can change, for a longer run.
pub fn setting<T: FromStr<Err: Debug>>(variable: &str, default: T) -> T {
    std::env::var(variable).map_or(default, |value| value.parse().unwrap())
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "the condition never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn spawn(folder: &Path, variables: &[(String, String)], flags: &[String]) -> Child {
    let log = File::options().create(true).append(true).open(folder.join("log")).unwrap();
    let mut command = serve_command(&folder.join("data"));
    command.env("PARLANCE_LOG", "warn,parlance=debug").envs(variables.iter().cloned());
    command.args(flags).stdout(Stdio::piped()).stderr(log).spawn().unwrap()
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        }
    }
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.bytes().unwrap().into() }
    }

    #[track_caller]
    pub fn text(&self, status: u16) -> String {
        let text = String::from_utf8_lossy(&self.body).into_owned();
        assert_eq!(self.status, status, "{text}");
        text
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        serde_json::from_str(&self.text(status)).unwrap()
    }

    /// Checks that it is a problem document with this status and code, whose detail mentions `cause`.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str, cause: &str) -> Value {
        let problem = self.json(status);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!((&problem["code"], &problem["status"]), (&code.into(), &status.into()), "{problem}");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
        problem
    }
}

/// The id of a corpus, job or version.
#[track_caller]
pub fn id(resource: &Value) -> &str {
    resource["id"].as_str().unwrap_or_else(|| panic!("no id in {resource}"))
}
