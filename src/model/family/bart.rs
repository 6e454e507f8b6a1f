//! BART, mBART and mBART-50.

use anyhow::Result;
use serde_json::json;

use super::{
    Family,
    fairseq::{Config, FINAL_NORM, FIRST_NORM, NAMES},
};
use crate::model::{
    ModelSource, Tokenizer,
    framing::{Framing, Mark, Tags},
    names::Names,
    positions::Positions,
    spec::NormPlace,
    tokenizer::{SentencePiece, Vocabulary},
};

const POSITIONS: Positions = Positions::Learned { first: 2 };

/// A SentencePiece file does not list the tags, which follow its pieces in this order. The first mBART has 25 of them.
const LANGUAGES: &str = "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV \
    my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK \
    ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";

pub fn family(config: &Config, source: &ModelSource) -> Result<Family> {
    let tokenizer = Tokenizer::from_json(&source.file("tokenizer.json")?)?;
    let beginning = Mark::Token(tokenizer.token("<s>")?);
    let framing = Framing {
        before_source: vec![beginning],
        after_source: vec![config.end()],
        before_target: vec![config.start()?, beginning],
        ..Framing::default()
    };
    let spec = config.spec(&tokenizer, framing, NormPlace::After, POSITIONS)?;
    Ok(Family {
        spec,
        names: Some(Names { first_norm: FIRST_NORM, ..NAMES }),
        tokenizer,
        tokenizer_config: json!({"tokenizer_class": "BartTokenizer"}),
    })
}

pub fn multilingual_family(config: &Config, source: &ModelSource) -> Result<Family> {
    let is_mbart50 = config.decoder_start_token_id == Some(config.eos_token_id);
    let (class, languages) = if is_mbart50 { ("MBart50Tokenizer", 52) } else { ("MBartTokenizer", 25) };
    let tokenizer = multilingual_tokenizer(source, languages)?;
    let tokenizer_config = json!({"tokenizer_class": class, "bos_token": "<s>"});
    let tags = Tags::among(tokenizer.pieces(), tag);
    let (before_source, after_source, before_target) = match is_mbart50 {
        true => (vec![Mark::SourceTag], vec![config.end()], vec![config.end(), Mark::TargetTag]),
        false => (vec![], vec![config.end(), Mark::SourceTag], vec![Mark::TargetTag]),
    };
    let framing = Framing { before_source, after_source, before_target, tags, ..Framing::default() };
    let spec = config.spec(&tokenizer, framing, NormPlace::Before, POSITIONS)?;
    Ok(Family {
        spec,
        names: Some(Names { first_norm: FIRST_NORM, final_norm: FINAL_NORM, ..NAMES }),
        tokenizer,
        tokenizer_config,
    })
}

fn multilingual_tokenizer(source: &ModelSource, languages: usize) -> Result<Tokenizer> {
    let (name, path) = source.first_of(&["tokenizer.json", "sentencepiece.bpe.model"])?;
    if name == "tokenizer.json" {
        return Tokenizer::from_json(&path);
    }
    let (pieces, tags) = (SentencePiece::read(&path)?, LANGUAGES.split(' ').take(languages));
    let specials = tags.chain(["<mask>"]).map(String::from);
    Tokenizer::from_pieces(Vocabulary::in_fairseq_order(&pieces).with_specials(specials), &pieces, None)
}

/// A piece such as `de_DE`.
fn tag(piece: &str) -> Option<&str> {
    matches!(piece.as_bytes(), [b'a'..=b'z', b'a'..=b'z', b'_', b'A'..=b'Z', b'A'..=b'Z']).then_some(piece)
}
