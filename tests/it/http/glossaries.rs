//! Glossaries and markup.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use reqwest::Method;
use serde_json::{Value, json};

use super::{contains, files_under};
use crate::server::{Reply, Server};

const GLOSSARY: &str = "/v1/domains/ward/glossary";

fn put(server: &Server, query: &str, file: &'static str) -> Reply {
    Reply::to(server.request(Method::PUT, &format!("{GLOSSARY}?{query}")).body(file))
}

fn request(domain: Option<&str>, glossary: Value) -> Value {
    json!({"text": "The nurse reads the report.", "source": "en", "target": "de", "domain": domain, "glossary": glossary})
}

fn terms_in(server: &Server, request: Value) -> Vec<&'static str> {
    let text = server.translate(request)[0]["text"].to_string();
    ["Pflegekraft", "Arztbrief", "Befund"].into_iter().filter(|term| text.contains(term)).collect()
}

#[test]
fn a_domain_keeps_its_glossary_and_a_request_overrules_it() {
    let mut server = Server::tiny();
    put(&server, "pair=en-de", "nurse,Schwester").json(201);
    let summary = put(&server, "", "nurse\tPflegekraft\nreport\tArztbrief\n").json(200);
    assert_eq!(summary, json!({"pair": "en-de", "entries": 2}));
    server.restart();
    assert_eq!(server.domain("ward")["glossaries"], json!([summary]));
    assert_eq!(terms_in(&server, request(Some("ward"), Value::Null)), ["Pflegekraft", "Arztbrief"]);
    assert_eq!(terms_in(&server, request(Some("ward"), json!({"report": "Befund"}))), ["Pflegekraft", "Befund"]);
    assert_eq!(terms_in(&server, request(None, json!([["report", "Befund"]]))), ["Befund"]);
    assert_eq!(server.get(&format!("{GLOSSARY}?format=csv")).text(200), "nurse,Pflegekraft\nreport,Arztbrief\n");
    assert_eq!(server.stored_files().len(), 1);

    server.delete(GLOSSARY).json(200);
    server.get(GLOSSARY).problem(404, "unknown_glossary", "ward");
    assert!(terms_in(&server, request(Some("ward"), Value::Null)).is_empty());
    put(&server, "pair=en-de", "nurse,Pflegekraft").json(201);
    server.delete("/v1/domains/ward").json(200);
    assert!(!files_under(&server.data_dir()).iter().any(|file| contains(&fs::read(file).unwrap(), "Pflegekraft")));
}

#[test]
fn a_faulty_glossary_changes_nothing_and_a_damaged_one_is_not_ignored() {
    let mut server = Server::tiny();
    put(&server, "", "a,b").problem(400, "invalid_parameter", "which pair");
    put(&server, "pair=en-fr", "a,b").problem(422, "unsupported_pair", "en-fr");
    put(&server, "pair=en-de", "a,b\nc").problem(422, "invalid_glossary", "row 2");
    server.post("/v1/translate", request(None, json!({"a": ""}))).problem(422, "invalid_field", "needs a term");
    server.assert_stores_nothing();

    put(&server, "pair=en-de", "a,b").json(201);
    fs::write(&server.stored_files()[0], "{").unwrap();
    server.restart();
    server.post("/v1/translate", request(Some("ward"), Value::Null)).problem(500, "internal", "upload it again");
    put(&server, "", "nurse,Pflegekraft").json(200);
    assert_eq!(terms_in(&server, request(Some("ward"), Value::Null)), ["Pflegekraft"]);
}

#[test]
fn format_says_what_is_markup() {
    let server = Server::tiny();
    let request = |text, format| json!({"text": text, "source": "en", "target": "de", "format": format});
    let script = "<script>the nurse reads</script>";
    assert_eq!(server.translate(request(script, "html"))[0]["text"], script);
    assert_ne!(server.translate(request(script, "xml"))[0]["text"], script);
    server.post("/v1/translate", request("<a>The nurse", "xml")).problem(422, "malformed_markup", "<a>");
}

#[test]
fn a_glossary_is_refused_before_its_file_is_sent() {
    let mut server = Server::tiny();
    server.lock();
    let key = server.new_key("manage", Some(&["ward"]));
    for (path, bytes, status) in [
        ("law/glossary?pair=en-de", 100, " 403 "),
        ("ward/glossary?pair=en-fr", 100, " 422 "),
        ("ward/glossary?pair=en-de", (16 << 20) + 1, " 413 "),
    ] {
        let mut connection = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        let head = format!("PUT /v1/domains/{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}");
        write!(connection, "{head}\r\nContent-Length: {bytes}\r\n\r\n").unwrap();
        let reply = BufReader::new(connection).lines().next().unwrap().unwrap();
        assert!(reply.contains(status), "{reply}");
    }
}
