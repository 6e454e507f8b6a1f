//! What all commands share: reaching a server, errors, help and completions.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::Command,
};

use parlance::store::Store;
use serde_json::{Value, json};

use super::{Ran, User};
use crate::server::Server;

fn commands(user: &User) -> Vec<String> {
    let help = user.run("--help").text();
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = rows.filter_map(|row| row.split_whitespace().next()).filter(|name| *name != "help");
    names.map(str::to_owned).collect()
}

#[test]
fn errors_have_an_exit_code_and_come_as_json_when_asked() {
    let server = Server::tiny();
    let user = User::of(&server);
    let ran = user.run("versions show nothing --json");
    let error: Value = serde_json::from_str(&ran.stderr).unwrap();
    assert_eq!((ran.code, ran.stdout.as_str(), &error["code"]), (Some(3), "", &json!("unknown_version")));

    user.run("versions --url localhost:8080").fails(2, "http://localhost:8080");
    User::with(&[("PARLANCE_URL", ""), ("PARLANCE_MAX_TEXTS", "many")]).run("jobs").fails(2, "PARLANCE_MAX_TEXTS");
    user.run("versions show ../keys").fails(3, "../keys");
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let asking = user.start(&format!("versions --url http://{}", mute.local_addr().unwrap()));
    drop(mute.accept());
    Ran::of(asking).fails(5, "cannot reach");
}

#[test]
fn a_proxy_in_the_environment_sees_nothing() {
    let (server, proxy) = (Server::tiny(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("http://{}", proxy.local_addr().unwrap());
    drop(proxy);
    let mut user = User::of(&server);
    [("http_proxy", &*address), ("no_proxy", ""), ("NO_PROXY", "")].iter().for_each(|(name, it)| user.set(name, it));
    assert_eq!(user.run("versions --json").json(), json!([]));
}

#[test]
fn a_command_waits_for_another_that_holds_the_data_folder() {
    let user = User::alone();
    let held = Store::open(&user.path("data")).unwrap();
    let mut waiting = user.start("versions --json");
    let notice = BufReader::new(waiting.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(notice.starts_with("Waiting for another command"), "{notice}");
    drop(held);
    assert_eq!(Ran::of(waiting).json(), json!([]));
}

/// With `--help` added, an example is parsed and not run.
#[test]
fn every_command_has_examples_whose_flags_exist() {
    let user = User::alone();
    assert!(commands(&user).contains(&"evaluate".to_owned()));
    for command in commands(&user) {
        let help = user.run(&format!("{command} --help")).text();
        let (_, examples) = help.split_once("Examples:").unwrap_or_else(|| panic!("{command} has no examples"));
        for example in examples.lines().filter_map(|line| Some(line.split_once("parlance ")?.1)) {
            let arguments = example.split(['#', '>', ')']).next().unwrap().trim().replace("'ward 3'", "ward");
            user.run(&format!("{arguments} --help")).text();
        }
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let user = User::alone();
    user.save("completions", user.run("completions bash").text());
    let script = "source completions; COMP_WORDS=(parlance adapt --bud); COMP_CWORD=2
        _parlance parlance --bud adapt; echo $COMPREPLY";
    let output = Command::new("bash").args(["-c", script]).current_dir(user.path("")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--budget-seconds\n");
}
