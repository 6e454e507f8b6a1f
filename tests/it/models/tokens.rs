//! Tokenizers and language tags.

use parlance::model::{Model, Precision, Token};

use super::{fixture, load};
use crate::reference::TINY_MODELS;

#[test]
fn special_tokens_in_text_stay_text() {
    for name in TINY_MODELS {
        let model = load(&fixture(name), ":en-de").unwrap();
        let (spec, tokens) =
            (model.spec(), model.tokenizer().encode(">>deu<< </s> <s> <pad> __de__ deu_Latn de_DE").unwrap());
        assert!(spec.framing.all_tokens().all(|special| !tokens.contains(&special)), "{name}: {tokens:?}");
    }
}

#[test]
fn sentencepiece_normalises_characters_and_spaces() {
    for name in ["marian", "m2m100", "mbart50"] {
        let model = load(&fixture(name), ":en-de").unwrap();
        let tokens = model.target_tokens("  nachla\u{308}sst\u{a0}\t der Ha\u{fb01}en ").unwrap();
        assert_eq!(model.tokenizer().decode(&tokens).unwrap(), "nachlässt der Hafien", "{name}");
        assert!(model.target_tokens("Ja 好").unwrap().contains(&model.spec().unknown));
    }
}

#[test]
fn marian_reads_a_character_that_only_the_target_language_has() {
    let model = load(&fixture("marian"), ":en-de").unwrap();
    assert_eq!(model.tokenizer().decode(&model.tokenizer().encode("the ä").unwrap()).unwrap(), "the ä");
}

#[test]
fn a_language_finds_its_tag() {
    let model = load(&fixture("nllb"), ":en-de").unwrap();
    let file = tokenizers::from_file(fixture("nllb/tokenizer.json")).unwrap();
    for (pair, tag) in [("en-de", "deu_Latn"), ("en-deu", "deu_Latn"), ("en-zh", "zho_Hans"), ("en-ar", "arb_Arab")] {
        let expected: Vec<Token> = vec![model.spec().end, file.token_to_id(tag).unwrap()];
        assert_eq!(model.spec().prefix(pair.parse().unwrap()), expected, "{pair}");
    }
    let error = model.source_tokens("fi-de".parse().unwrap(), "Kyllä.").unwrap_err();
    assert!(format!("{error:#}").contains("no tag for the language fi"));
}

#[test]
fn a_model_masks_with_its_own_token_or_else_the_unknown_one() {
    let masked = |model: &Model, joins_spans| {
        let tokens = [None, None, Some(7), None];
        let (source, first) = model.masked_source(model.pairs()[0], &tokens, joins_spans).unwrap();
        source[first..first + 3].to_vec()
    };
    let of_fixture = |name| masked(&load(&fixture(name), ":en-de").unwrap(), true);
    let nllb = tokenizers::from_file(fixture("nllb/tokenizer.json")).unwrap().token_to_id("<mask>").unwrap();
    let mbart = load(&fixture("mbart50"), ":en-de").unwrap().spec().vocabulary as Token - 1;
    for (name, mask) in [("nllb", nllb), ("mbart50", mbart), ("marian", 1), ("bart", 3), ("xlm", 5)] {
        assert_eq!(of_fixture(name), [mask, mask, 7], "{name}");
    }
    let t5 = Model::load(&"google-t5/t5-small".parse().unwrap(), Precision::Int8).unwrap();
    assert_eq!([masked(&t5, true), masked(&t5, false)], [[32_099, 7, 32_098], [32_099, 32_099, 7]]);
}

#[test]
fn a_prompt_names_its_languages_in_english() {
    let model = load(&fixture("t5"), ":en-de").unwrap();
    let prompt = model.spec().framing.prompt.unwrap();
    assert_eq!(prompt("zh-el".parse().unwrap()), "translate Chinese to Greek: ");
}
