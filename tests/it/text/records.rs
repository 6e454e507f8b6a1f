//! Tables and JSON.

use parlance::text::{FileFormat, ReadOptions};
use serde_json::json;

use super::support::{ENGLISH, GERMAN, in_lang, refusal, upload};

fn rows(row: impl Fn(usize, &str) -> String) -> String {
    GERMAN.iter().enumerate().map(|(index, text)| row(index, text) + "\n").collect()
}

fn with_column(column: &str) -> ReadOptions {
    ReadOptions { column: Some(column.to_owned()), ..in_lang("de") }
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_sentences() {
    let tables = [
        format!("id,text\n{}", rows(|id, text| format!("{id},\"{text}\""))),
        format!("id,text\n{}", rows(|id, text| format!("{id},{text}"))),
        format!("\u{feff}sep=;\r\nNr;Inhalt;Preis\r\n{}", rows(|id, text| format!("{id};{text};1,50\r\n;;\r"))),
        format!("Unsere Beilagen;;\n\nNr;Inhalt;\n{}", rows(|id, text| format!("{id};{text};"))),
        format!("Export der Beilagen, Stand Mai\n,body\n{}", rows(|id, text| format!("{id},\"{text}\""))),
        format!("Export,Beilage\nid,body\n{}", rows(|id, text| format!("{id},\"{text}\""))),
        format!("Nr,Inhalt\n{}", rows(|id, text| format!("{id},{text}"))),
        format!("text\n{}", rows(|_, text| format!("\"{text}\""))),
        rows(|id, text| format!("{text}\t{id}")),
        rows(|id, text| format!("{id},\"{text}\",2024-05-01")),
        format!("id,text\n1,\"{}\"", GERMAN.join("\n")),
    ];
    for table in tables {
        for name in [None, Some("rows.csv".to_owned())] {
            let upload = upload(&table, &ReadOptions { name, ..in_lang("de") });
            assert_eq!(upload.as_ref().map(|upload| upload.sentences()).ok(), Some(GERMAN.to_vec()), "{table}");
        }
    }
}

#[test]
fn a_header_tells_the_width_of_rows_with_unquoted_commas() {
    let table = format!("Nr,Inhalt\n1,{}\n2,{}\n3,{}\n", GERMAN[0], GERMAN[1], GERMAN[2]);
    assert_eq!(upload(table, &in_lang("de")).unwrap().sentences(), GERMAN[..3]);
}

#[test]
fn a_quotation_mark_in_tsv_is_text() {
    let quoted = ["\"Nehmen Sie zwei\", sagte die Ärztin.", "\"Das genügt für heute.", GERMAN[0]];
    let table = format!("id\ttext\n1\t{}\n2\t{}\n3\t{}\n", quoted[0], quoted[1], quoted[2]);
    assert_eq!(upload(table, &in_lang("de")).unwrap().sentences(), quoted);
}

#[test]
fn prose_with_commas_is_no_table() {
    let spaced = ["Wenn es regnet, bleiben wir zu Hause.", "Wenn es schneit, gehen wir hinaus."];
    let decimal = ["Nehmen Sie morgens 2,5 mg ein.", "Nehmen Sie abends 7,5 mg ein."];
    for lines in [spaced, decimal] {
        let upload = upload(lines.join("\n"), &in_lang("de")).unwrap();
        assert_eq!((upload.files[0].format, upload.sentences()), (Some(FileFormat::Text), lines.to_vec()));
    }
}

#[test]
fn asks_which_column_and_takes_the_answer() {
    let table = format!("id;Frage;Antwort\n{}", rows(|id, text| format!("{id};{};{text}", GERMAN[4])));
    assert!(refusal(&table).ends_with("name the column to read, one of \"Frage\", \"Antwort\""));
    for column in ["antwort", "3"] {
        assert_eq!(upload(&table, &with_column(column)).unwrap().sentences(), GERMAN);
    }
    assert!(upload(&table, &with_column("Text")).unwrap_err().to_string().contains("no column \"Text\""));
}

#[test]
fn takes_columns_by_their_language() {
    let table: String = ENGLISH.iter().zip(GERMAN).map(|(english, german)| format!("{english}\t{german}\n")).collect();
    assert_eq!(upload(&table, &in_lang("de")).unwrap().sentences(), GERMAN[..4]);
    let both = upload(&table, &ReadOptions::default()).unwrap();
    assert_eq!((both.sentences_in("en"), both.sentences_in("de")), (ENGLISH.to_vec(), GERMAN[..4].to_vec()));
}

#[test]
fn names_the_line_whose_cells_are_unclear() {
    let table = format!("text,id\n{},1\n{},2\n", GERMAN[4], GERMAN[0]);
    assert!(refusal(table).starts_with("line 3 has 3 cells"));
}

#[test]
fn reads_json_records() {
    let files = [
        rows(|id, text| json!({"id": id, "url": "https://example.org", "body": text}).to_string() + "\r\n"),
        rows(|_, text| json!({"translation": {"en": ENGLISH[0], "de": text}}).to_string()),
        format!("{:#}", json!(GERMAN.map(|text| json!({"text": text})))),
        json!(GERMAN).to_string(),
    ];
    for file in files {
        assert_eq!(upload(&file, &in_lang("de")).unwrap().sentences(), GERMAN, "{file}");
    }
}

#[test]
fn a_field_for_each_language_is_parallel_text_from_the_first() {
    let records = |record: fn(&str, &str) -> String| {
        let file: String = ENGLISH.iter().zip(GERMAN).map(|(en, de)| record(en, de) + "\n").collect();
        upload(file, &ReadOptions::default()).unwrap()
    };
    let table = records(|en, de| format!("{en}\t{de}"));
    let json = records(|en, de| {
        format!(r#"{{"ok": true, "score": -1.5, "by": null, "translation": {{"en": "{en}", "de": "{de}"}}}}"#)
    });
    assert_eq!((json.pairs, json.kept), (vec!["en-de".parse().unwrap(); 4], table.kept));

    let lists =
        records(|en, de| json!({"rows": [{"en": en, "de": de}, {"en": ENGLISH[0], "de": GERMAN[0]}]}).to_string());
    assert_eq!((lists.pairs.len(), lists.sentences_in("de").len()), (0, 8));
}

#[test]
fn a_label_in_another_language_is_no_translation() {
    let record = |text| json!({"text": text, "source": "A leaflet of the agency for medicines"}).to_string() + "\n";
    let read = upload(GERMAN.map(record).concat().repeat(2), &ReadOptions::default()).unwrap();
    assert_eq!((read.pairs.len(), read.sentences_in("en").len()), (0, 0));
    assert_eq!(read.sentences_in("de")[..GERMAN.len()], GERMAN);
}

#[test]
fn asks_which_field_and_names_a_broken_line() {
    let file = rows(|_, text| json!({"question": GERMAN[4], "answer": text}).to_string());
    assert!(refusal(&file).contains("\"answer\", \"question\""));
    assert_eq!(upload(&file, &with_column("answer")).unwrap().sentences(), GERMAN);
    assert!(refusal("{\"text\": \"Das ist gut.\"}\n{\"text\": oops}\n").contains("line 2"));
    assert!(refusal(format!("# exported\n{file}")).contains("line 1"));
}

#[test]
fn limits_the_size_of_a_record() {
    let endless = "Wort ".repeat(3_500_000);
    for start in ["{\"text\": \"", "id,text\n1,Das ist gut.\n2,\"", "<tmx><body>", "<html><p>"] {
        assert!(refusal(format!("{start}{endless}")).contains("over the limit"), "{start}");
    }
}
