//! Parallel text, from the upload to the report; and the rest of what a version tells of its job.

use serde_json::json;

use super::{ENOUGH, each, english, german, recipe, uploads::text_of};
use crate::server::{Server, id};

fn rows(count: usize, row: impl Fn(&str, &str) -> String) -> String {
    english(0..count).lines().zip(german(0..count).lines()).map(|(source, target)| row(source, target)).collect()
}

pub fn tsv(count: usize) -> String {
    rows(count, |source, target| format!("{source}\t{target}\n"))
}

#[test]
fn translations_make_the_same_corpus_in_every_format() {
    let variant = |lang, text: &str| format!("<tuv xml:lang='{lang}'><seg>{text}</seg></tuv>");
    let units = rows(20, |source, target| format!("<tu>{}{}</tu>", variant("en-GB", source), variant("de-DE", target)));
    let xliff = rows(20, |a, b| format!("<trans-unit><source>{a}</source><target>{b}</target></trans-unit>"));
    let server = Server::tiny();
    for (domain, file) in [
        ("tsv", tsv(20)),
        ("csv", format!("\u{feff}id;English;Deutsch\r\n{}", rows(20, |a, b| format!("7;{a};\"{b} \"\r\n")))),
        ("spaced", format!("en, de\n{}", rows(20, |a, b| format!("{a}, {b}\n")))),
        ("tmx", format!("<tmx version='1.4'><header/><body>{units}</body></tmx>")),
        (
            "xliff",
            format!("<xliff><file source-language='en' target-language='de'><body>{xliff}</body></file></xliff>"),
        ),
    ] {
        let reply = server.upload(domain, "adapt=false", file).json(201);
        assert_eq!(
            (each(&reply["corpora"], "source_lang"), each(&reply["corpora"], "lang")),
            (json!(["en"]), json!(["de"]))
        );
        assert_eq!(text_of(&server, domain, &reply["corpus"]), tsv(20), "{domain}");
        let pairs = &server.domain(domain)["pairs"];
        assert_eq!((each(pairs, "pair"), each(pairs, "scenario")), (json!(["en-de"]), json!(["II"])));
    }
}

#[test]
fn a_segment_without_a_translation_is_kept_in_its_own_language() {
    let (server, alone) = (Server::tiny(), english(500..501));
    let reply = server.upload("ward", "adapt=false", format!("{}{}\t\n", tsv(20), alone.trim())).json(201);
    assert_eq!(each(&reply["corpora"], "source_lang"), json!(["en", null]));
    assert_eq!(text_of(&server, "ward", &reply["corpora"][1]), alone);
    let one_side = server.upload("other", "adapt=false&lang=de", tsv(20)).json(201);
    assert_eq!(text_of(&server, "other", &one_side["corpus"]), german(0..20));
}

#[test]
fn regional_variants_stay_apart_and_a_lone_segment_sets_no_direction() {
    let variant = |lang, text: &str| format!("<tuv xml:lang='{lang}'><seg>{text}</seg></tuv>");
    let [source, german, swiss] = ["The street is large.", "Die Straße ist groß.", "Die Strasse ist gross."];
    let lone = variant("de", "Das Haus ist klein.");
    let all = [variant("en", source), variant("de-DE", german), variant("de-CH", swiss)].concat();
    let (server, file) = (Server::tiny(), format!("<tmx><body><tu>{lone}</tu><tu>{all}</tu></body></tmx>"));
    let reply = server.upload("ward", "adapt=false", file).json(201);
    assert_eq!(text_of(&server, "ward", &reply["corpus"]), format!("{source}\t{german}\n{source}\t{swiss}\n"));
}

#[test]
fn a_job_trains_and_judges_on_parallel_text_and_its_plan_repeats_it() {
    let server = Server::tiny();
    server.upload("ward", "adapt=false", tsv(600)).json(201);
    let mut request = json!({"domains": ["ward"], "budget_seconds": 2, "activate": false});
    let version = server.version_of(&server.queue(request.clone()));
    let report = &version["report"]["goals"][0];
    assert!(
        report["sentences"]["parallel"].as_u64() > Some(0) && report["after"]["domain"]["bleu"].is_number(),
        "{report}"
    );
    request["plan"] = version["lineage"]["plan"].clone();
    let again = server.version_of(&server.queue(request));
    assert_eq!(again["report"]["loss_curve"], version["report"]["loss_curve"]);
}

#[test]
fn selected_text_is_for_keys_that_see_general_and_goes_with_it() {
    let mut server = Server::tiny();
    server.add_german("ward", ENOUGH);
    server.upload("general", "lang=en", english(0..100)).json(201);
    let mut recipe = recipe(2);
    recipe["selection"] = json!({"by": "cross_entropy", "most": 7});
    let version = server.version_of(&server.queue(json!({"domains": ["ward"], "recipe": recipe})));
    let (path, manager) = (format!("/v1/versions/{}/selection", id(&version)), server.lock());
    let selected = server.get(&path).json(200)["selected"][0]["sentences"].clone();
    let selected = selected.as_array().unwrap();
    assert!(selected.len() == 7 && selected.iter().all(|it| english(0..100).contains(it.as_str().unwrap())));
    let limited = server.new_key("manage", Some(&["ward"]));
    server.using(&limited).get(&path).problem(403, "forbidden", "general");
    server.using(&manager).delete("/v1/domains/general").json(200);
    assert_eq!(server.get(&path).json(200), json!({"selected": []}));
}
