//! Models with random weights write nonsense and copy nothing, so what holds for them holds by construction.

use std::sync::{Arc, LazyLock};

use parlance::{
    model::Precision,
    text::Glossary,
    translate::{Format, MarkupError, Options},
};
use proptest::{collection::vec, prelude::*, sample::select};
use regex::Regex;

use super::Bench;
use crate::text::support::seeded;

static BENCHES: LazyLock<[Bench; 5]> = LazyLock::new(|| {
    [
        ("t5", Precision::Int8),
        ("marian", Precision::F32),
        ("nllb", Precision::Int8),
        ("xlm", Precision::Int8),
        ("pegasus", Precision::F32),
    ]
    .map(|(family, precision)| Bench::new(&format!("tests/fixtures/{family}"), "en-de", precision))
});

const KEPT: [&str; 14] = [
    "https://a.example/x_y?z=1&w=2",
    "jo@post.example",
    "{user}",
    "{{ total }}",
    "%3$s",
    "`git pull --all`",
    r"D:\Data\in",
    "8800123456",
    "+33 1 4455 6677",
    "🚲",
    "👩‍🔬",
    "서울",
    "∑",
    "max_size",
];

fn bench() -> impl Strategy<Value = usize> {
    0..BENCHES.len()
}

fn prose() -> impl Strategy<Value = String> {
    "(the|old|House|is|NOT|on a hill|X1|731)[,.?]?"
}

/// Well-formed, with a different `id` on each element.
fn markup() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        4 => prose(),
        4 => Just(" ".to_owned()),
        1 => select(&["&lt;i&gt;", "&amp;", "<img id=\"@\"/>", "<code id=\"@\">the end</code>", "\n", "🚲", "\u{fffc}"][..]).prop_map(String::from),
    ];
    let node = leaf.prop_recursive(4, 24, 6, |inner| {
        let element =
            |(name, children): (&str, Vec<String>)| format!("<{name} id=\"@\">{}</{name}>", children.concat());
        (select(&["b", "i", "a", "span", "div"][..]), vec(inner, 0..6)).prop_map(element)
    });
    let numbered = |nodes: Vec<String>| {
        let parts = nodes.concat().split('@').map(String::from).collect::<Vec<_>>();
        parts.into_iter().enumerate().reduce(|(_, head), (id, part)| (id, format!("{head}{id}{part}"))).unwrap().1
    };
    vec(node, 0..8).prop_map(numbered)
}

/// Each tag with the tags that are open around it, sorted.
fn tree(markup: &str) -> Vec<Vec<&str>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>?").unwrap());
    let (mut open, mut paths) = (vec![], vec![]);
    for tag in TAG.find_iter(markup).map(|tag| tag.as_str()) {
        open.push(tag);
        paths.push(open.clone());
        open.truncate(open.len() - if tag.starts_with("</") { 2 } else { usize::from(tag.ends_with("/>")) });
    }
    paths.sort();
    paths
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn protected_text_and_layout_come_through(
        bench in bench(),
        parts in vec((prop_oneof![prose(), select(&KEPT[..]).prop_map(String::from)], " | | |\n|\r\n\t|\n\n  - "), 0..14),
    ) {
        let source: String = parts.iter().map(|(part, space)| format!("{part}{space}")).collect();
        let output = BENCHES[bench].translate(&source, Format::Text);
        for part in KEPT.into_iter().chain(["\n", "\r\n\t", "\n\n  - "]) {
            prop_assert_eq!(output.matches(part).count(), source.matches(part).count(), "{:?} in {:?}", part, output);
        }
    }

    #[test]
    fn any_text_keeps_its_lines_and_pictures(
        bench in bench(),
        format in select(&[Format::Text, Format::Html][..]),
        source in r#"(\PC|[ -~]|\s|word |<b>|</b>|<!--|<br>|<sup>|-->|\x{a0}|WORD |&#|\*\*|\x{301}|\x{fffc}|\x00|🚲){0,60}"#,
    ) {
        let output = BENCHES[bench].translate(&source, format);
        let parts = if format == Format::Text { &["🚲", "\n", "\r"][..] } else { &["🚲"] };
        for part in parts {
            prop_assert_eq!(output.matches(part).count(), source.matches(part).count(), "{:?} in {:?}", part, output);
        }
        prop_assert_eq!(output.trim().is_empty(), source.trim().is_empty());
    }

    #[test]
    fn unnumbered_placeholders_keep_their_order(
        bench in bench(),
        parts in vec(prop_oneof![prose(), r"%s|%d|%5\.2f|%lu|%@|\{\}"], 2..10),
    ) {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%(s|d|5\.2f|lu|@)|\{\}").unwrap());
        let found = |text: &str| PLACEHOLDER.find_iter(text).map(|it| it.as_str().to_owned()).collect::<Vec<_>>();
        let source = parts.join(" ");
        prop_assert_eq!(found(&BENCHES[bench].translate(&source, Format::Text)), found(&source));
    }

    #[test]
    fn a_message_keeps_its_syntax(
        bench in bench(),
        format in select(&[Format::Text, Format::Html][..]),
        parts in vec(prop_oneof![prose(), "|#|\\{who\\}|<b>old</b>|so so so so so|a\u{a0}hill"], 5),
    ) {
        let [a, b, c, d, e] = &parts[..] else { unreachable!() };
        let source = format!("{a} {{n, plural, one {{{b} {c}}}\nother {{{{g, select, x {{{d}}}}}}}}} {e}");
        let output = BENCHES[bench].translate(&source, format);
        for part in ["{n, plural, one {", "}\nother {{g, select, x {", "}}}", "{who}", "<b>", "</b>"] {
            prop_assert_eq!(output.matches(part).count(), source.matches(part).count(), "{:?} in {:?}", part, output);
        }
    }

    #[test]
    fn markup_keeps_its_tree(bench in bench(), format in select(&[Format::Html, Format::Xml][..]), source in markup()) {
        let output = BENCHES[bench].translate(&source, format);
        prop_assert_eq!(tree(&output), tree(&source), "{:?}", output);
        prop_assert_eq!(output.matches('\u{fffc}').count(), source.matches('\u{fffc}').count(), "{:?}", output);
        if format == Format::Html {
            prop_assert_eq!(output.matches(">the end</code>").count(), source.matches("</code>").count());
        }
    }

    #[test]
    fn each_matched_term_is_in_the_output(bench in bench(), words in vec(prose(), 1..12), beam in 1..3usize) {
        let (bench, source) = (&BENCHES[bench], words.join(" "));
        let glossary = Glossary::new([("house", "Ölmühle"), ("a hill", "Quarz 7")].map(|(a, b)| (a.into(), b.into())));
        let options = Options { glossaries: vec![Arc::new(glossary.unwrap())], beam, ..bench.options.clone() };
        let output = bench.translate_with(&source, &options);
        prop_assert_eq!(output.matches("Ölmühle").count(), source.matches("House").count(), "{:?}", output);
        prop_assert_eq!(output.matches("Quarz 7").count(), source.matches("a hill").count(), "{:?}", output);
    }
}

#[test]
fn a_text_does_not_depend_on_its_batch() {
    let bench = &BENCHES[0];
    let texts = ["The <b>old</b> house.", "See {page} for 🚲 more", "A plain one, and rather longer than the others."];
    let options = Options { format: Format::Html, ..bench.options.clone() };
    let together = bench.translator.translate_blocking(texts.map(String::from).into(), &options, None).unwrap();
    assert_eq!(together, texts.map(|text| bench.translate_with(text, &options)));
}

#[test]
fn terms_never_make_a_sentence_too_long_for_the_model() {
    let (bench, term) = (&BENCHES[1], "Quarz ".repeat(30));
    let glossaries = vec![Arc::new(Glossary::new([("it".into(), term)]).unwrap())];
    let output = bench.translate_with(&"it is ".repeat(12), &Options { glossaries, ..bench.options.clone() });
    assert_eq!(output.matches("Quarz").count(), 12 * 30);
}

#[test]
fn malformed_xml_is_refused() {
    let options = Options { format: Format::Xml, ..BENCHES[0].options.clone() };
    for text in ["<a>open", "shut</a>", "<a><b></a></b>", "fish & chips", "<a href='"] {
        let error = BENCHES[0].translator.translate_blocking(vec![text.into()], &options, None).unwrap_err();
        assert!(error.is::<MarkupError>(), "{text}: {error}");
    }
}

#[test]
fn deep_nesting_is_kept() {
    let source = format!("{}the house{}", "<b>".repeat(20_000), "</b>".repeat(20_000));
    for format in [Format::Html, Format::Xml] {
        let output = BENCHES[0].translate(&source, format);
        assert_eq!(["<b>", "</b>"].map(|tag| output.matches(tag).count()), [20_000; 2]);
    }
}
