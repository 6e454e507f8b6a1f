//! What holds for every route: problems, paging, the guard, the spec and the command line.

use std::{env, fs, path::Path};

use parlance::service::Code;
use reqwest::Method;
use serde_json::{Value, json};

use super::each;
use crate::server::{Reply, Server};

fn in_repository(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn the_committed_spec_is_the_served_one() {
    let server = Server::tiny();
    let served = server.get("/openapi.json").json(200);
    let path = in_repository("openapi/openapi.json");
    if env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(&path, format!("{served:#}\n")).unwrap();
    }
    let committed: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert!(committed == served, "the spec has changed; run this test with UPDATE_OPENAPI=1");

    for reference in served.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(served.pointer(pointer).is_some(), "{pointer} is not defined");
    }
    assert!(server.get("/docs").text(200).contains("swagger-ui"));
    let settings = server.get("/docs/swagger-initializer.js").text(200);
    assert!(settings.contains("/openapi.json") && settings.contains(r#""validatorUrl": "none""#), "{settings}");
}

#[test]
fn the_docs_list_every_code_with_its_status() {
    let docs = fs::read_to_string(in_repository("docs/api.md")).unwrap();
    for code in Code::ALL {
        let row = format!("| {} | `{}` |", code.status(), json!(code).as_str().unwrap());
        assert!(docs.contains(&row), "docs/api.md lacks {row}");
    }
}

#[test]
fn the_frameworks_own_refusals_are_problems() {
    let server = Server::tiny();
    server.get("/health").json(200);
    server.get("/ready").json(200);
    server.get("/v1/nothing").problem(404, "unknown_route", "/v1/nothing");
    let wrong_method = server.get("/v1/translate");
    wrong_method.problem(405, "method_not_allowed", "GET");
    assert_eq!(wrong_method.headers["allow"], "POST");
    server.get("/v1/domains/%FF").problem(400, "invalid_parameter", "UTF-8");
    server.get("/v1/jobs?stat=queued").problem(400, "invalid_parameter", "stat");
    server.get("/v1/jobs?limit=0").problem(400, "invalid_parameter", "limit");
    server.get("/v1/jobs?limit=many").problem(400, "invalid_parameter", "limit");
    server.get("/v1/jobs/nope/events").problem(404, "unknown_job", "nope");
}

#[test]
fn a_web_page_cannot_reach_the_server() {
    let server = Server::tiny();
    let with = |header: &str, value: &str| Reply::to(server.request(Method::GET, "/v1/domains").header(header, value));
    for origin in ["https://example.org", "null", "http://localhost:1"] {
        with("origin", origin).problem(403, "foreign_origin", "Origin");
    }
    for host in ["example.org", "localhost.example.org:8080", "127.0.0.1.example.org"] {
        with("host", host).problem(403, "foreign_origin", "Host");
    }
    with("origin", &server.url).json(200);
    for host in ["localhost:8080", "127.0.0.1", "[::1]:8080"] {
        with("host", host).json(200);
    }
}

#[test]
fn lists_come_in_pages() {
    let server = Server::tiny_with(&[super::NEVER_QUIET]);
    let upload = |domain| server.upload(domain, "lang=de", super::german(0..10)).json(201)["jobs"][0]["id"].clone();
    let [b, a, c] = ["b", "a", "c"].map(upload);

    let first = server.get("/v1/domains?limit=2").json(200);
    assert_eq!((each(&first["items"], "name"), &first["next"]), (json!(["a", "b"]), &json!("b")));
    let last = server.get("/v1/domains?limit=2&after=b").json(200);
    assert_eq!((each(&last["items"], "name"), &last["next"]), (json!(["c"]), &Value::Null));

    let newest = server.get("/v1/jobs?limit=1&state=queued").json(200);
    assert_eq!(each(&newest["items"], "id"), json!([c]));
    let older = server.get(&format!("/v1/jobs?limit=2&after={}", newest["next"].as_str().unwrap())).json(200);
    assert_eq!((each(&older["items"], "id"), &older["next"]), (json!([a, b]), &Value::Null));
    assert_eq!(each(&server.get("/v1/jobs?domain=a").json(200)["items"], "id"), json!([a]));
    assert_eq!(server.get("/v1/jobs?state=failed").json(200)["items"], json!([]));
}

#[test]
fn every_route_refuses_an_unknown_parameter_and_forbids_sniffing() {
    let server = Server::tiny();
    let spec = server.get("/openapi.json").json(200);
    for (path, operations) in spec["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/v1/")) {
        let path = format!("{}?misspelt=1", path.replace(['{', '}'], ""));
        for method in operations.as_object().unwrap().keys() {
            let reply = Reply::to(server.request(method.to_uppercase().parse().unwrap(), &path));
            reply.problem(400, "invalid_parameter", "misspelt");
            assert_eq!(reply.headers["x-content-type-options"], "nosniff");
        }
    }
}
