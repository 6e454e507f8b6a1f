//! What the DeepL and LibreTranslate protocols allow beyond what their own clients send.

use std::fs;

use reqwest::{Method, blocking::multipart::Form};
use serde_json::{Value, json};

use super::{contains, each, files_under};
use crate::server::{Reply, Server};

const TEXT: &str = "The nurse opens the window.";

fn native(server: &Server, text: &str, format: &str) -> Value {
    server.translate(json!({"text": text, "source": "en", "target": "de", "format": format}))[0]["text"].clone()
}

/// Returns the glossary's path.
fn add_glossary(server: &Server, base: &str) -> String {
    let glossary =
        json!({"name": "Geheimliste", "source_lang": "en", "target_lang": "de", "entries": "nurse\tHebamme"});
    let made = server.post(&format!("{base}/v2/glossaries"), glossary).json(201);
    format!("{base}/v2/glossaries/{}", made["glossary_id"].as_str().unwrap())
}

#[test]
fn parameters_mean_the_same_however_they_are_sent() {
    let mut server = Server::tiny();
    let expected = json!({"translatedText": native(&server, "The nurse\nreads 1+1 &amp; ä.", "text")});
    let key = server.lock();
    server.key = None;
    let fields = [("q", "The nurse\r\nreads 1+1 &amp; ä."), ("source", "en"), ("target", "de"), ("api_key", &key)];
    let post = || server.request(Method::POST, "/translate");
    let encoded = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let parts = fields.iter().fold(Form::new(), |form, (name, value)| form.text(*name, value.to_string()));
    let json =
        json!({"q": "The nurse\nreads 1+1 &amp; ä.", "source": "en", "target": "de", "api_key": key, "format": null});
    for request in [post().query(&fields), post().body(encoded), post().multipart(parts), post().body(json.to_string())]
    {
        assert_eq!(Reply::to(request).json(200), expected);
    }
    server.get(&format!("/v2/usage?auth_key={key}")).json(200);
    assert_eq!(server.get(&format!("/frontend/settings?api_key={key}")).json(200)["keyRequired"], true);
}

#[test]
fn libretranslate_answers_a_list_with_lists() {
    let server = Server::tiny();
    let page = "<p>The <b>nurse</b> opens the window.</p>";
    let request = |q: Value| json!({"q": q, "source": "auto", "target": "de", "format": "html", "alternatives": 3});
    let one = server.post("/translate", request(json!(page))).json(200);
    assert_eq!((&one["translatedText"], &one["alternatives"]), (&native(&server, page, "html"), &json!([])));
    assert_eq!(one["detectedLanguage"]["language"], "en");
    let listed: Value = one.as_object().unwrap().iter().map(|(field, value)| (field, json!([value]))).collect();
    assert_eq!(server.post("/translate", request(json!([page]))).json(200), listed);
}

#[test]
fn a_bad_request_gets_its_protocols_error() {
    let server = Server::tiny_with(&["--max-request-mb=1", "--max-texts=2"]);
    let too_long = format!("text={}", "a".repeat(2 << 20));
    for (path, body, status, cause) in [
        ("/v2/translate", "target_lang=DE", 400, "text is missing"),
        ("/v2/translate", "text=Hi", 400, "target_lang is missing"),
        ("/v2/translate", "text=Hi&target_lang=DE&target_lang=EN", 400, "single value"),
        ("/v2/translate", "text=a&text=b&text=c&target_lang=DE", 400, "limit of 2"),
        ("/v2/translate", "text=Gr%FCn&target_lang=EN-US", 400, "UTF-8"),
        ("/v2/translate", "text=<a>Hi</b>&target_lang=DE&tag_handling=xml", 400, "XML"),
        ("/v2/translate", r#"{"text": [1], "target_lang": "DE"}"#, 400, "string"),
        ("/v2/translate", &too_long, 413, "limit"),
        ("/v2/glossaries", "name=a&source_lang=en&target_lang=ja&entries=a%09b", 400, "en-ja"),
        ("/v2/glossaries", "name=a&source_lang=en&target_lang=de&entries=a%09b%09c", 400, "row 1"),
        ("/domains/absent/v2/usage", "", 404, "absent"),
        ("/v2/translate", "text=Hi&target_lang=DE&customizations=none", 400, "JSON object"),
        ("/translate", "q=Hi&target=de&domain=law", 400, "domain is not supported"),
        ("/translate", "q=Hi&target=German", 400, "German"),
        ("/translate", "q=Hi&target=de&alternatives=-1", 400, "alternatives"),
        ("/translate", r#"{"q": [], "target": "de"}"#, 400, "empty"),
        ("/detect", r#"{"q": "#, 400, "line 1"),
    ] {
        let reply = server.post_bytes(path, body.to_owned());
        let field = if path.contains("/v2/") { "message" } else { "error" };
        assert!(reply.json(status)[field].as_str().unwrap().contains(cause), "{}", reply.text(status));
        assert_eq!(reply.headers["content-type"], "application/json");
    }
    server.get("/domains/v2/usage").problem(404, "unknown_route", "slash");
    server.assert_stores_nothing();
}

#[test]
fn every_route_needs_a_key_for_its_domain() {
    let mut server = Server::tiny();
    server.lock();
    server.add_german("law", 0..10);
    let foreign = server.new_key("manage", Some(&["medical"]));
    let glossary = add_glossary(&server, "/domains/law").replace("/domains/law", "");
    let entries = format!("{glossary}/entries");
    let reads = ["/v2/languages", "/v2/usage", "/v2/glossary-language-pairs", "/v2/glossaries", &glossary, &entries];
    let reads =
        reads.into_iter().chain(["/v3/languages", "/languages", "/frontend/settings"]).map(|path| (Method::GET, path));
    let writes = ["/v2/translate", "/v2/glossaries", "/translate", "/detect"].map(|path| (Method::POST, path));
    for (method, path) in reads.chain(writes).chain([(Method::DELETE, glossary.as_str())]) {
        for (key, base) in [(None, ""), (None, "/domains/law"), (Some(foreign.clone()), "/domains/law")] {
            server.key = key;
            Reply::to(server.request(method.clone(), &format!("{base}{path}"))).json(403);
        }
    }
}

#[test]
fn a_named_glossary_stays_in_its_domain() {
    let mut server = Server::tiny();
    server.lock();
    for domain in ["law", "medical"] {
        server.add_german(domain, 0..10);
    }
    let without_domain = add_glossary(&server, "");
    let keys =
        [&["law"][..], &["law"], &["medical"], &["law", "medical"]].map(|it| server.new_key("translate", Some(it)));
    let [maker, colleague, stranger, both] = keys;
    let path = add_glossary(server.using(&maker), "");
    let id = path.rsplit('/').next().unwrap();
    let request = json!({"text": [TEXT], "target_lang": "DE", "glossary_id": id});

    for key in [&stranger, &both] {
        assert_eq!(server.using(key).get("/v2/glossaries").json(200), json!({"glossaries": []}));
        for path in [&path, &without_domain] {
            server.get(path).json(404);
            server.get(&format!("{path}/entries")).json(404);
            server.delete(path).json(404);
        }
        server.post("/v2/translate", request.clone()).json(404);
    }
    server.post_bytes("/v2/glossaries", "name=a&source_lang=en&target_lang=de&entries=a%09b").json(403);
    assert_eq!(each(&server.get("/domains/law/v2/glossaries").json(200)["glossaries"], "glossary_id"), json!([id]));
    assert!(server.using(&colleague).post("/v2/translate", request).text(200).contains("Hebamme"));
    server.delete(&path).json(403);
    server.using(&maker).delete(&path).text(204);
}

#[test]
fn a_named_glossary_survives_a_kill_and_goes_with_its_domain() {
    let mut server = Server::tiny();
    server.add_german("law", 0..10);
    let path = add_glossary(&server, "/domains/law");
    let glossary = server.get(&path).json(200);
    server.restart();
    assert_eq!(server.get(&path).json(200), glossary);
    assert_eq!(server.get(&format!("{path}/entries")).text(200), "nurse\tHebamme");

    server.delete("/v1/domains/law").json(200);
    server.assert_stores_nothing();
    for file in files_under(&server.data_dir()) {
        let bytes = fs::read(file).unwrap();
        assert!(!contains(&bytes, "Hebamme") && !contains(&bytes, "Geheimliste"));
    }
}
