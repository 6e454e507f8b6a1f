//! The encoding that markup declares.

use encoding_rs::{ISO_2022_JP, ISO_8859_15, UTF_8, WINDOWS_1250, WINDOWS_1252};
use parlance::text::{declaring_utf8, read_text};

use super::support::{in_lang, upload};

#[test]
fn a_declaration_wins_over_a_guess() {
    for (encoding, markup) in [
        (ISO_8859_15, r#"<meta charset="iso-8859-15"><p>5 € cœur"#),
        (ISO_8859_15, "<title>€</title><META content='text/html;charset=ISO-8859-15' http-equiv=Content-Type>cœur"),
        (WINDOWS_1250, r#"<?xml version="1.0" encoding="windows-1250"?><a>Ţară</a>"#),
        (ISO_2022_JP, "<meta charset=iso-2022-jp><p>これは日本語です。"),
    ] {
        assert_eq!(read_text(&encoding.encode(markup).0, None).unwrap(), markup);
    }
    let page = ISO_8859_15.encode("<html><meta charset=iso-8859-15><p>Ce cœur en chocolat coûte 5 €.").0;
    assert_eq!(upload(page, &in_lang("fr")).unwrap().sentences(), ["Ce cœur en chocolat coûte 5 €."]);
}

#[test]
fn a_stale_or_quoted_declaration_is_ignored() {
    for (encoding, start) in [
        (UTF_8, "<meta charset=iso-8859-15>"),
        (WINDOWS_1252, "<meta charset=utf-8>"),
        (WINDOWS_1252, "<?xml version='1.0' encoding='UTF-16'?>"),
        (WINDOWS_1252, "<meta charset=unheard-of>"),
        (WINDOWS_1252, "<!-- <meta charset=koi8-r> -->"),
        (WINDOWS_1252, "Schreiben Sie <meta charset=koi8-r>."),
    ] {
        let text = format!("{start}<p>Die Tür ist für Ältere zu groß.");
        assert_eq!(read_text(&encoding.encode(&text).0, None).unwrap(), text);
    }
    let page = "<meta charset=koi8-r>Tür";
    let marked: Vec<_> = format!("\u{feff}{page}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_text(&marked, None).unwrap(), page);
}

#[test]
fn only_a_real_declaration_is_rewritten() {
    // `@` marks the real ones.
    for (is_html, markup) in [
        (false, "<?xml version='1.0' encoding='@'?><a><![CDATA[<?xml version='1.0' encoding='latin1'?>]]></a>"),
        (false, "<?xml version='1.0'?><meta charset='latin1'/>"),
        (true, "\u{feff}<!doctype html>\r\n<html><!-- <meta charset=latin1> --><meta charset=@><p>Tür"),
        (true, "<?xml version='1.0' encoding='@'?><meta http-equiv='Content-Type' content='text/html; charset=@'/>"),
        (
            true,
            "<script>'<meta charset=latin1>'</script><meta name=about content='a charset=latin1'><meta charset='@'>",
        ),
        (true, "<body><meta charset=latin1>"),
    ] {
        for (before, after) in [("ISO-8859-15", "UTF-8"), ("utf-8", "utf-8")] {
            assert_eq!(declaring_utf8(markup.replace('@', before), is_html), markup.replace('@', after));
        }
    }
}
