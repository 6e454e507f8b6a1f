//! Seeded mutations of good input, for each parser of our own. `FUZZ_CASES` and `FUZZ_SEED` make a longer run.

use std::collections::BTreeSet;

use parlance::{
    adapt::Recipe,
    model::{Adapter, Model, Precision},
    text::{Glossary, GlossaryFormat, Pair, ReadError, ReadOptions, split_sentences},
    translate::{Format, MarkupError, Options, Translator},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed, TestCaseResult, TestRunner},
};
use reqwest::Method;

use crate::{
    server::{Reply, Server, TINY_MODEL, setting},
    text::support::{GERMAN, in_lang, seeded, upload, wrap, zip},
};

/// What means something to some parser, between bars.
const PIECES: &str = "<|>|</|/>|<!--|-->|<![CDATA[|]]>|<?|&|&#|&#x110000;|&amp;|;|\"|'|\\|\\u|\\ud800|{|}|[|]|(|)|:|,|=|%|%s|\
    \t|\n|\r|\r\n|\n\n| |   |-|-\n|*|**|_|`|```|#|.|. |...|?|!|0|-1|1e999|99999999999999999999|null|ß|İ|ﬁ|。|🚲|\0|\u{ad}|\
    \u{301}|\u{200d}|\u{2028}|\u{feff}|\u{fffc}|<b>|</b>|<br>|<p>|<seg>|</seg>|</w:p>|<w:p>|https://a.b/|z. B.";

#[derive(Clone, Debug)]
enum Mutation {
    Insert(&'static str),
    Byte(u8),
    Remove(usize),
    Repeat(usize, usize),
    CutShort,
}

fn mutated(mut bytes: Vec<u8>, mutations: Vec<(Index, Mutation)>) -> Vec<u8> {
    for (place, mutation) in mutations {
        let at = place.index(bytes.len() + 1);
        let stretch = |length: usize| at..bytes.len().min(at + length);
        let (range, new) = match mutation {
            Mutation::Insert(piece) => (at..at, piece.into()),
            Mutation::Byte(byte) => (stretch(1), vec![byte]),
            Mutation::Remove(length) => (stretch(length), vec![]),
            Mutation::Repeat(length, times) => (at..at, bytes[stretch(length)].repeat(times)),
            Mutation::CutShort => (at..bytes.len(), vec![]),
        };
        bytes.splice(range, new);
    }
    bytes
}

/// `check` gets the index of a seed, and that seed mutated. A panic fails it too.
fn fuzz(seeds: &[impl AsRef<[u8]>], check: impl Fn(usize, &[u8]) -> TestCaseResult) {
    let mutation = prop_oneof![
        8 => select(PIECES.split('|').chain(["|"]).collect::<Vec<_>>()).prop_map(Mutation::Insert),
        3 => any::<u8>().prop_map(Mutation::Byte),
        4 => (1..30_usize).prop_map(Mutation::Remove),
        3 => (1..30_usize, 1..20_usize).prop_map(|(length, times)| Mutation::Repeat(length, times)),
        1 => Just(Mutation::CutShort),
    ];
    let config = Config { rng_seed: RngSeed::Fixed(setting("FUZZ_SEED", 1)), ..seeded(setting("FUZZ_CASES", 300)) };
    let cases = (0..seeds.len(), vec((any::<Index>(), mutation), 1..6));
    let result = TestRunner::new(config).run(&cases, |(seed, mutations)| {
        let input = mutated(seeds[seed].as_ref().into(), mutations);
        check(seed, &input).map_err(|error| TestCaseError::fail(format!("{error} for {}", input.escape_ascii())))
    });
    result.unwrap();
}

#[test]
fn uploads() {
    let [a, b, c, ..] = GERMAN;
    let seeds = [
        format!("<w:document><w:p><w:r><w:t>{a}</w:t><w:br/></w:r><w:del><w:t>x</w:t></w:del></w:p></w:document>"),
        wrap(&GERMAN.join(" "), 40).join("\r\n"),
        format!(
            "---\na: b\n---\n# Titel\n\n{a} [Link](x) **fett**\n\n- {b}\n\n| x | y |\n|-|-|\n| {c} | z |\n<p>{a}</p>"
        ),
        format!("<!DOCTYPE html><title>x</title><script>a<b</script><nav>x</nav><p>{a}<br><b>{b}</b><pre>{c}</pre>"),
        format!("Titel\nid;text;n\n1;\"{a}\";2\n2;{b};3\n3;{c};4\n"),
        format!("{{\"id\": 1, \"text\": \"{a}\"}}\n{{\"translation\": {{\"de\": \"{b}\"}}, \"text\": \"{c}\"}}\n"),
        format!("[{{\"text\": \"{a}\"}}, {{\"text\": \"{b}\"}}]"),
        format!(
            "<tmx><body><tu><tuv xml:lang=\"de-DE\"><seg>{a}<ph>x</ph>&amp;<hi>{b}</hi></seg></tuv></tu></body></tmx>"
        ),
        format!(
            "<xliff srcLang=\"en\" trgLang=\"de\"><unit><source>Hello.</source><target>{a}</target></unit></xliff>"
        ),
    ];
    fuzz(&seeds, |seed, file| {
        let file = if seed == 0 { zip(&[("word/document.xml", file)]) } else { file.into() };
        for options in [in_lang("de"), ReadOptions { clean: false, ..ReadOptions::default() }] {
            match upload(&file, &options) {
                Ok(upload) => prop_assert!(upload.sentences().iter().all(|it| !it.is_empty() && !it.contains('\n'))),
                Err(ReadError::Io(error)) => prop_assert!(false, "the server is blamed: {error}"),
                Err(error) => prop_assert!(!error.to_string().contains("damaged or unusual"), "a reader panicked"),
            }
        }
        Ok(())
    });
}

#[test]
fn glossaries() {
    let seeds =
        ["en,de\nside effect,Nebenwirkung\n\"a, b\",c\n", "dose\tDosis\r\nward\tStation", r#"{"dose": "Dosis"}"#];
    let pair: Pair = "en-de".parse().unwrap();
    let entries = |it: &Glossary| it.entries().map(|(a, b)| (a.to_owned(), b.to_owned())).collect::<BTreeSet<_>>();
    fuzz(&seeds, |_, file| {
        if let Ok(glossary) = Glossary::parse(file, None, pair) {
            let stored: Glossary = serde_json::from_slice(&glossary.to_file(GlossaryFormat::Json)).unwrap();
            prop_assert_eq!(entries(&stored), entries(&glossary));
        }
        Ok(())
    });
}

#[test]
fn sentences() {
    fuzz(&["Dr. Weber kam am 3. Mai, z. B. so. „Wirklich?“ Ja (s. o.). 他来了。好！"], |_, text| {
        let text = String::from_utf8_lossy(text);
        let joined: String = split_sentences(&text, "de".parse().unwrap()).into_iter().map(|it| &text[it]).collect();
        prop_assert_eq!(joined.replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
        Ok(())
    });
}

#[test]
fn markup() {
    let seeds = [
        (Format::Text, "1. **Take** {count} of `it` at [home](https://a.b/c), %s <b>DOSE</b>!\n| a | dose 3.5 mg |"),
        (Format::Html, r#"<p title="a>b">A <a href=x>dose<sup>2</sup></a> &amp; <img/>.<script>x</script><li>Go"#),
        (Format::Xml, r#"<?xml version="1.0"?><a x="1">A <b>dose</b> &#228;<![CDATA[<c>]]><!-- d --><e/> it.</a>"#),
    ];
    let model = Model::load(&TINY_MODEL.parse().unwrap(), Precision::Int8).unwrap();
    let translator = Translator::start(1).unwrap();
    let glossaries = vec![Glossary::new([("dose".into(), "Dosis".into())]).unwrap().into()];
    let options = Options { glossaries, ..Options::new(model, "en-de".parse().unwrap()) };
    fuzz(&seeds.map(|(_, text)| text), |seed, text| {
        let (format, text) = (seeds[seed].0, String::from_utf8_lossy(text).into_owned());
        if let Err(error) = translator.translate_blocking(vec![text], &Options { format, ..options.clone() }, None) {
            prop_assert!(format == Format::Xml && error.is::<MarkupError>(), "{error}");
        }
        Ok(())
    });
}

#[test]
fn recipes_and_pairs() {
    fuzz(&[include_str!("../../models/recipes/auto.toml"), "en-de", "zh_Hans-pt"], |_, text| {
        let text = String::from_utf8_lossy(text);
        if let Ok(recipe) = Recipe::from_toml(&text) {
            prop_assert_eq!(serde_json::from_str::<Recipe>(&serde_json::to_string(&recipe)?)?, recipe);
        }
        if let Ok(pair) = text.parse::<Pair>() {
            prop_assert_eq!(pair.to_string().parse::<Pair>()?, pair);
        }
        Ok(())
    });
}

#[test]
fn other_protocols_parameters() {
    let part = |name, value| format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n");
    let seeds = [
        ("/v2/translate", "", "text=A%20%3Cb%3Edose%3C/b%3E&target_lang=DE&tag_handling=xml&ignore_tags=a,b".into()),
        ("/v2/translate", "", r#"{"text": ["A dose."], "source_lang": "EN", "target_lang": "DE"}"#.into()),
        ("/v2/glossaries", "", "name=a&source_lang=en&target_lang=de&entries_format=tsv&entries=a%09b".into()),
        ("/translate", "multipart/form-data; boundary=x", part("q", "A dose.") + &part("target", "de") + "--x--"),
    ];
    let server = Server::tiny();
    fuzz(&seeds.each_ref().map(|(_, _, body)| body), |seed, body| {
        let (path, content_type, _) = seeds[seed];
        let request = server.request(Method::POST, path).header("content-type", content_type).body(body.to_vec());
        prop_assert!(Reply::to(request).status < 500);
        Ok(())
    });
}

#[test]
fn bundles_weights() {
    let model = Model::load(&TINY_MODEL.parse().unwrap(), Precision::Int8).unwrap();
    let mut bundle = zip::ZipArchive::new(std::fs::File::open("tests/fixtures/format-1/bundle.zip").unwrap()).unwrap();
    let mut weights = Vec::new();
    std::io::copy(&mut bundle.by_name("adapter.safetensors").unwrap(), &mut weights).unwrap();
    let (length, rest) = weights.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    fuzz(&[header], |_, header| {
        if let Ok(adapter) = Adapter::from_bytes(&model, &[&(header.len() as u64).to_le_bytes(), header, data].concat())
        {
            prop_assert!(Adapter::from_bytes(&model, &adapter.to_bytes().unwrap()).is_ok());
        }
        Ok(())
    });
}
