//! Markdown, HTML and DOCX.

use parlance::text::{FileFormat, ReadOptions};

use super::support::{GERMAN, in_lang, refusal, upload, wrap, zip};

#[test]
fn reads_markdown() {
    let paragraph = wrap(&GERMAN[..3].join(" "), 50).join("\n");
    let marked = paragraph.replace("zwei", "**zwei**").replace("Packung", "[Packung](https://example.org/packung)");
    let text = format!(
        "---\ntitle: Ein Titel\n---\n# Die Einnahme\n\n{marked}\n\n```sh\necho das ist Code\n```\n\n\
         ![Ein Bild](bild.png)\n\n- {}\n  1. {}\n\n<p>{}</p>\n\n| Die Dosis | Die Dauer |\n| --- | --- |\n\n\
         Die erste Zeile der Liste\nDie zweite Zeile\n",
        GERMAN[3], GERMAN[4], GERMAN[5]
    );
    let rest = ["Die Dosis", "Die Dauer", "Die erste Zeile der Liste", "Die zweite Zeile"];
    assert_eq!(upload(text, &in_lang("de")).unwrap().sentences(), [&["Die Einnahme"], &GERMAN[..], &rest].concat());
}

#[test]
fn a_name_tells_markdown_that_starts_with_html() {
    for name in ["readme.md", "README.MD", "readme.markdown"] {
        let options = ReadOptions { name: Some(name.into()), ..in_lang("de") };
        let upload = upload(format!("<div></div>\n\n**{}**", GERMAN[0]), &options).unwrap();
        assert_eq!((upload.files[0].format, upload.sentences()), (Some(FileFormat::Markdown), vec![GERMAN[0]]));
    }
}

#[test]
fn reads_html() {
    let paragraph = GERMAN[..3].join("\n   ").replace("zwei", "<b>zw</b>ei\n").replace('ü', "&uuml;");
    let page = format!(
        "<!DOCTYPE html><html><head><title>Der Titel</title><style>p {{ color: red }}</style></head><body>\
         <nav><ul><li>Zur Startseite</ul></nav><script>if (a<b) write('<p>Kein Text</p>')</script><!-- Auch nicht -->\
         <h1>Die Einnahme</h1><p>{paragraph}<ul><li>{}<li>{}<br>Die Antwort</ul>\
         <pre><code>echo das ist Code</code></pre><table><tr><td>{}</table>",
        GERMAN[3], GERMAN[4], GERMAN[5]
    );
    let expected = [&["Die Einnahme"], &GERMAN[..5], &["Die Antwort", GERMAN[5]]].concat();
    assert_eq!(upload(page, &in_lang("de")).unwrap().sentences(), expected);
}

#[test]
fn reads_docx_with_its_changes_accepted() {
    let run = |text: &str| format!("<w:r><w:t xml:space=\"preserve\">{text}</w:t></w:r>");
    let part = |xml: String| format!("<?xml version=\"1.0\"?><w:document xmlns:w=\"urn:w\">{xml}</w:document>");
    let text_box = format!("<w:txbxContent><w:p>{}</w:p></w:txbxContent>", run(GERMAN[0]));
    let (start, end) = GERMAN[1].split_at(20);
    let body = part(format!(
        "<w:p>{}<w:del><w:r><w:delText>nicht</w:delText></w:r></w:del><w:r><w:instrText>PAGE</w:instrText></w:r>\
         <mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback><w:ins>{}</w:ins></w:p>\
         <w:tbl><w:tr><w:tc><w:p>{}<w:r><w:br/></w:r>{}</w:p></w:tc></w:tr></w:tbl>",
        run(start),
        run(end),
        run("Wasser &amp; Milch"),
        run(GERMAN[2]),
    ));
    let notes = part(format!("<w:p>{}</w:p>", run(GERMAN[3])));
    let docx = zip(&[("word/document.xml", body.as_bytes()), ("word/footnotes.xml", notes.as_bytes())]);
    let expected = [GERMAN[0], GERMAN[1], "Wasser & Milch", GERMAN[2], GERMAN[3]];
    assert_eq!(upload(docx, &in_lang("de")).unwrap().sentences(), expected);
}

#[test]
fn says_what_to_do_with_other_documents() {
    assert!(refusal(r"{\rtf1\ansi Das ist ein Text.}").contains("save the file as DOCX"));
    assert!(refusal("<?xml version=\"1.0\"?><notes>Das ist ein Text.</notes>").contains("neither TMX nor XLIFF"));
    assert!(refusal("<html><body><script>render()</script></body></html>").contains("no usable text"));
}
