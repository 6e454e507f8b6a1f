//! Each kind of hard input, through a real model.

use std::sync::{Arc, LazyLock};

use parlance::{
    model::Precision,
    text::Glossary,
    translate::{Format, Options, Splitting, TagRules, example, target_tokens},
};
use regex::Regex;

use super::Bench;

pub static T5: LazyLock<Bench> = LazyLock::new(|| Bench::new("google-t5/t5-small", "en-de", Precision::Int8));

/// Each case is a text, and a pattern that its translation matches.
#[track_caller]
pub fn check(options: Options, cases: &[(&str, &str)]) {
    let texts = cases.iter().map(|case| case.0.into()).collect();
    let outputs = T5.translator.translate_blocking(texts, &options, None).unwrap();
    let is_wrong = |(output, (_, pattern)): &(&String, &(&str, &str))| !Regex::new(pattern).unwrap().is_match(output);
    let wrong: Vec<_> = outputs.iter().zip(cases).filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

pub fn as_format(format: Format) -> Options {
    Options { format, ..T5.options.clone() }
}

#[test]
fn plain_text_loses_nothing() {
    let cases = [
        ("  1. Buy milk\r\n\r\n\t- [x] Call the doctor\n", r"^  1\. .*Milch.*\r\n\r\n\t- \[x\] .*Arzt.*\n$"),
        ("| Name | Price |\n|---|---|", r"^\| Name \| Preis \|\n\|---\|---\|$"),
        ("The dog is asleep 😴 We are happy! ✨", r"^Der Hund .* 😴 Wir .*! ✨$"),
        ("Ivan lives in Москва with Ms. Muñoz.", r"in Москва .*Muñoz"),
        ("The room has 20 m² and is ≥ 3 m high.", r"20 m² .*≥ 3 m"),
        ("Open `main.rs` and write to ana@post.example.", r"`main\.rs` und .*ana@post\.example"),
        ("The manual is at www.example.net/a_b.", r"Handbuch.* www\.example\.net/a_b\.$"),
        ("Welcome, ${user}! You have %d tasks.", r"\$\{user\}! .*%d Aufgaben"),
        ("The account 100000000020 holds 1,234,567.89 dollars.", r"100000000020 .*1,234,567\.89"),
        ("Pay $5 or £7 at the door.", r"(\$|Dollar).*(£|Pfund)"),
        ("Read **the green book** and [the manual](http://a.example/b).", r"grüne Buch\*\* und \[das Handbuch\]\(http"),
        ("THE WATER IS COLD.", r"^DAS WASSER IST KALT\.$"),
        ("WARNING: the WHO is closed.", r"^WARNUNG: .*WHO .*geschlossen"),
        ("Older doctors use oil.", r"^Ältere Ärzte .*Öl"),
        ("Pay $5, £7, ¥100 or ₹300 at the café.", r"^Bezahlen Sie (\$5|5 \$), (£7|7 £|7 Pfund), ¥100 oder ₹300 im"),
        (r"Open the door\nClose the window", r"Tür.*\\n.*Fenster"),
        (r"Water\r\nBread\tMilk", r"^Wasser\\r\\nBrot\\tMilch$"),
        ("Great job!!!", r"^\w+( \w+){0,2}!!!$"),
        ("Thanks", r"^(Danke|Vielen Dank)$"),
    ];
    check(as_format(Format::Text), &cases);
    let into_french = Options { pair: "en-fr".parse().unwrap(), ..T5.options.clone() };
    check(into_french, &[("At noon, the naive man eats eggs.", "^À midi.*naïf.*œufs")]);
    for text in ["", " \n", "***", "12:30 – 14:00", "{a} {b}", "https://a.example", "你好", "B", "```\nthe end\n```"]
    {
        assert_eq!(T5.translate(text, Format::Text), text);
    }
}

#[test]
fn a_long_sentence_is_split_and_not_cut() {
    let towns = ["Bremen", "Dresden", "Erfurt", "Kassel", "Leipzig", "Potsdam", "Rostock", "Stuttgart"];
    let clauses =
        towns.map(|town| format!("the driver, who has loaded the goods in the morning, shall take them to {town}"));
    let output = T5.translate(&clauses.join(", and "), Format::Text);
    assert!(towns.iter().all(|town| output.contains(town)), "{output}");
}

#[test]
fn tags_land_on_the_matching_words() {
    let html = [
        ("He has <b>bought</b> a <i>very <u>old</u></i>\n house.", r"<i>sehr <u>altes</u></i> Haus <b>gekauft</b>\.$"),
        (
            "<P CLASS=x title='the cat'>The cat<!-- the dog --></P>",
            r"^<P CLASS=x title='the cat'>Die Katze<!-- the dog --></P>$",
        ),
        (
            "<style>the { a: b }</style><pre>the house</pre>The house",
            r"the \{ a: b \}</style><pre>the house</pre>Das Haus$",
        ),
        (
            "Use <kbd>the key</kbd> or <b translate=no>Red Door</b>.",
            r"<kbd>the key</kbd> oder <b translate=no>Red Door</b>",
        ),
        ("<li translate=no>The dog<li>The dog", r"^<li translate=no>The dog<li>Der Hund$"),
        ("Never type &lt;img src=x&gt; here.", r"^[^<]*&lt;img src=x&gt;[^<]*$"),
        ("Water is H<sub>2</sub>O.<sup>1</sup>", r"^Wasser ist H<sub>2</sub>O\.<sup>1</sup>$"),
        ("<a>Water</a><a>Milk</a><br>Bread", r"^<a>Wasser</a><a>Milch</a><br>Brot$"),
    ];
    check(as_format(Format::Html), &html);
    let xml = [
        (
            r#"Press <g id="1">the red button</g> to open <x id="2"/>."#,
            r#"<g id="1">die rote .*</g>.*<x id="2"/> zu öffnen"#,
        ),
        (r#"I have <bpt id="1">&lt;b></bpt>sold<ept id="1">&lt;/b></ept> the car."#, r"Auto <bpt.*</bpt>verkauft<ept"),
        (r#"The <mrk mtype="protected">Red Door</mrk> is open."#, r">Red Door</mrk> ist"),
        (
            "<?xml version='1.0'?><a><b>Water</b><b>Milk</b></a>",
            r"^<\?xml version='1.0'\?><a><b>Wasser</b><b>Milch</b></a>$",
        ),
    ];
    check(as_format(Format::Xml), &xml);
}

#[test]
fn rules_decide_what_ends_a_sentence() {
    let with = |tags| Options { tags: Arc::new(tags), ..as_format(Format::Xml) };
    let halves = "<s>He has bought </s><s>a new car.</s>";
    check(with(TagRules::default()), &[(halves, "Auto\\.<")]);
    check(with(TagRules { non_splitting: vec!["s".into()], ..TagRules::default() }), &[(halves, "Auto.*gekauft")]);
    check(with(TagRules { outline_detection: false, ..TagRules::default() }), &[(halves, "Auto.*gekauft")]);
    let inline = "He has bought <s>a new car.</s>";
    check(with(TagRules { splitting: vec!["s".into()], ..TagRules::default() }), &[(inline, "Auto\\.<")]);
    check(with(TagRules { ignore: vec!["s".into()], ..TagRules::default() }), &[(inline, "<s>a new car.</s>")]);
    let lines = "He has bought\na new car.";
    check(as_format(Format::Text), &[(lines, "\n.*Auto\\.$")]);
    check(Options { splitting: Some(Splitting::Punctuation), ..T5.options.clone() }, &[(lines, "Auto gekauft")]);
}

#[test]
fn a_sentence_is_built_around_its_terms() {
    let glossary = |json| Arc::new(serde_json::from_str::<Glossary>(json).unwrap());
    let glossaries = vec![glossary(r#"{"house": "Villa"}"#), glossary(r#"{"house": "Hütte", "car": "Kraftwagen"}"#)];
    let cases = [
        ("The car is in front of the <b>house</b>.", r"^Der Kraftwagen .* vor der <b>Villa</b>\.$"),
        ("THE CAR IS RED", "^DER KRAFTWAGEN IST ROT$"),
        ("Car", "^Kraftwagen$"),
        ("The carpet is at https://a.example/car.", r"Teppich.*example/car\.$"),
    ];
    check(Options { glossaries, ..as_format(Format::Html) }, &cases);
}

#[test]
fn training_text_is_prepared_like_served_text() {
    let Options { model, pair, .. } = &T5.options;
    let learned = |source, target| example(model, *pair, source, target).unwrap().map(|it| (it.source, it.target));
    let shown = (model.source_tokens(*pair, "Send X1 to X2.").unwrap(), model.target_tokens("An X2 geht X1.").unwrap());
    assert_eq!(learned("- Send {file} to {user}.", "- An {user} geht {file}."), Some(shown));
    assert_eq!(learned("Send {file} now.", "Jetzt senden."), None);
    let written = |sentence| target_tokens(model, pair.target, sentence).unwrap();
    assert_eq!(written("Die Änderung in Österreich"), model.target_tokens("Die Änderung in Österreich").ok());
    // It would be served as "Ämer".
    assert_eq!(written("Da kommt Ömer."), None);
}
