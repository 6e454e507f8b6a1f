//! `parlance translate` and `parlance evaluate`.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use parlance::text::metrics::{bleu, chrf};
use serde_json::json;

use super::{Ran, User};
use crate::{
    http::{english, german},
    server::Server,
};

const INTO_GERMAN: &str = "translate --source en --target de";

fn through_http(server: &Server, text: &str, format: &str) -> String {
    let request = json!({"text": text, "source": "en", "target": "de", "format": format});
    server.translate(request)[0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn alone_and_through_a_server_it_gives_what_the_api_does() {
    let (server, text) = (Server::tiny(), format!("  {}\r\n\r\n{}", english(0..1).trim(), english(1..3)));
    let expected = through_http(&server, &text, "text");
    assert_ne!(expected, text);
    for user in [User::alone(), User::of(&server), User::with(&[("PARLANCE_URL", &server.url)])] {
        user.save("a.txt", &text);
        assert_eq!(user.pipe(&text, INTO_GERMAN).text(), expected);
        assert_eq!(user.run(&format!("{INTO_GERMAN} a.txt --lines")).text(), expected);
        let reply = user.run("translate a.txt --target de --json").json();
        assert_eq!((&reply["file"], &reply["translations"][0]["source"]), (&json!("a.txt"), &json!("en")));
        assert_eq!(user.pipe("", INTO_GERMAN).text(), "");
    }
}

#[test]
fn more_lines_than_a_request_takes_come_back_in_order() {
    let server = Server::tiny_with(&["--max-texts=1000", "--max-sentences=1000"]);
    let (user, few) = (User::of(&server), english(0..7));
    user.save("long.txt", few.repeat(300));
    user.run(&format!("{INTO_GERMAN} long.txt")).fails(3, "--lines");
    assert_eq!(
        user.run(&format!("{INTO_GERMAN} long.txt --lines")).text(),
        through_http(&server, &few, "text").repeat(300)
    );
}

#[test]
fn a_file_gives_the_same_however_it_was_saved() {
    let (user, text) = (User::alone(), german(90..100));
    user.save("clean.txt", &text);
    user.save("marked.txt", format!("\u{FEFF}{text}"));
    user.save("windows.txt", encoding_rs::WINDOWS_1252.encode(&text).0);
    user.save("wide.txt", format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let clean = user.run("translate -s de -t en clean.txt").text();
    assert_eq!(user.run("translate -s de -t en marked.txt windows.txt wide.txt").text(), clean.repeat(3));
}

#[test]
fn markup_is_known_by_its_extension_and_declares_the_encoding_that_it_gets() {
    let server = Server::tiny();
    let user = User::of(&server);
    let page = |charset| format!("<meta charset=\"{charset}\"><p translate=\"no\">Café</p><p>The door is open.</p>");
    let record = |charset| format!("<?xml version='1.0' encoding='{charset}'?><a>The door is open.</a>");
    user.save("page.HTML", encoding_rs::WINDOWS_1252.encode(&page("windows-1252")).0);
    user.save("record.xml", record("ISO-8859-1"));
    assert_eq!(user.run(&format!("{INTO_GERMAN} page.HTML record.xml --output de/")).text(), "");
    assert_eq!(user.read("de/page.HTML"), through_http(&server, &page("UTF-8"), "html"));
    assert_eq!(user.read("de/record.xml"), through_http(&server, &record("UTF-8"), "xml"));

    user.save("marked.html", "\u{FEFF}<p translate=\"no\">Café</p>\n");
    assert_eq!(user.run(&format!("{INTO_GERMAN} marked.html")).text(), user.read("marked.html"));
}

#[test]
fn what_it_would_break_is_refused_and_what_it_leaves_is_named() {
    let user = User::alone();
    user.save("page.html", "<script>\nlet door;\n</script>");
    user.save("strings.json", r#"{"title": "The door is open."}"#);
    user.run(&format!("{INTO_GERMAN} page.html --lines")).fails(2, "would cut through the markup");
    user.run(&format!("{INTO_GERMAN} strings.json")).fails(3, "--format");
    user.run(&format!("{INTO_GERMAN} strings.json --format text")).text();

    let ran = user.pipe(&german(0..3), "translate --target de");
    assert!(ran.stderr.contains("Left standard input as it is"), "{}", ran.stderr);
    assert_eq!(ran.text(), german(0..3));
}

#[test]
fn it_replaces_no_file_unasked_and_never_its_input() {
    let user = User::alone();
    for name in ["a.txt", "other/a.txt", "old.txt"] {
        user.save(name, english(0..1));
    }
    let into = |rest: &str| user.run(&format!("{INTO_GERMAN} {rest}"));
    into("a.txt -o old.txt").fails(3, "--force");
    into("a.txt -o ./a.txt --force").fails(3, "is an input");
    into("a.txt -o . --force").fails(3, "is an input");
    into("a.txt other/a.txt -o new/").fails(3, "two inputs");
    into("a.txt -o old.txt --force --domain nowhere").fails(3, "nowhere");
    into("a.txt missing.txt -o new/").fails(3, "missing.txt");
    user.save("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01");
    into("picture.png").fails(3, "not text");
    assert_eq!([user.read("a.txt"), user.read("old.txt")], [english(0..1), english(0..1)]);
    assert_eq!(fs::read_dir(user.path("new")).unwrap().count(), 0);

    into("a.txt old.txt -o all.txt").fails(3, "need a folder");
    fs::set_permissions(user.path("old.txt"), Permissions::from_mode(0o600)).unwrap();
    into("a.txt -o old.txt --force").text();
    assert_eq!(fs::metadata(user.path("old.txt")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(user.read("old.txt"), into("a.txt").text());
}

#[test]
fn two_commands_in_a_pipe_share_a_data_folder_and_a_closed_pipe_is_no_error() {
    let user = User::alone();
    user.save("a.txt", english(0..5));
    let mut first = user.start(&format!("{INTO_GERMAN} a.txt"));
    let second = user.command("translate -s de -t en").stdin(first.stdout.take().unwrap()).spawn().unwrap();
    assert_eq!(Ran::of(second).text().lines().count(), 5);
    Ran::of(first).text();

    let mut unread = user.start(INTO_GERMAN);
    unread.stdout.take();
    std::io::Write::write_all(&mut unread.stdin.take().unwrap(), b"The door is open.").unwrap();
    let ran = Ran::of(unread);
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
}

#[test]
fn evaluate_scores_the_plain_model_beside_a_version() {
    let user = User::alone();
    let version = user.train();
    user.save("test.en", english(500..520));
    let adapted = user.run(&format!("{INTO_GERMAN} test.en --version {version}")).text();
    let plain = user.run(&format!("{INTO_GERMAN} test.en")).text();
    user.save("test.de", adapted.replace('\n', "\r") + "\r");

    let scores = user.run(&format!("evaluate test.en test.de --pair en-de --version {version} --json")).json();
    assert_eq!((&scores["adapted"]["version"], &scores["adapted"]["chrf"]), (&json!(version), &json!(100.0)));
    let [plain, references] = [&plain, &adapted].map(|text| text.lines().collect::<Vec<_>>());
    assert!(chrf(&plain, &references) < 100.0);
    for (name, expected) in [("chrf", chrf(&plain, &references)), ("bleu", bleu(&plain, &references))] {
        assert!((scores["plain"][name].as_f64().unwrap() - expected).abs() < 1e-3, "{scores}");
    }
    assert!(user.run("evaluate test.en test.de -p en-de -d ward").text().contains("no active version"));

    user.save("short.de", german(0..19));
    user.run("evaluate test.en short.de --pair en-de").fails(3, "test.en has 20 lines and short.de has 19");
}
