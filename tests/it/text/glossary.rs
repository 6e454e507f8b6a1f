use parlance::text::{Glossary, GlossaryError, GlossaryFormat};

fn parse(file: &[u8]) -> Result<Glossary, GlossaryError> {
    Glossary::parse(file, None, "en-de".parse().unwrap())
}

#[test]
fn a_glossary_is_the_same_however_it_was_saved() {
    let utf16: Vec<_> =
        "\u{feff}door\tTür\r\nside effect\tNebenwirkung".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [&[u8]; 9] = [
        "door,Tür\nside effect,Nebenwirkung\ndoor,Tür\n".as_bytes(),
        "\u{feff}Source,Target,\r\n\r\n\"door\", Tür ,\r\n,,\r\nside  effect,Nebenwirkung,".as_bytes(),
        b"English;Deutsch\r\ndoor;T\xfcr\r\nside effect;Nebenwirkung\r\n",
        "de-DE\ten\nTür\tdoor\nNebenwirkung\tside effect".as_bytes(),
        "door,Tür,EN,DE\ndoor,porte,EN,FR\nside effect,Nebenwirkung,EN,DE".as_bytes(),
        &utf16,
        r#"{"side effect": "Nebenwirkung", "door": "Tu\u0308r"}"#.as_bytes(),
        r#"[{"source": "door", "target": "Tür"}, {"source": "side effect", "target": "Nebenwirkung"}]"#.as_bytes(),
        r#"[["door", "Tür"], ["side effect", "Nebenwirkung"]]"#.as_bytes(),
    ];
    for file in files {
        let glossary = parse(file).unwrap_or_else(|error| panic!("{}: {error}", file.escape_ascii()));
        assert_eq!(glossary.entries().collect::<Vec<_>>(), [("door", "Tür"), ("side effect", "Nebenwirkung")]);
    }
}

#[test]
fn a_faulty_glossary_names_its_fault() {
    let faults = [
        ("a,b\nc\n", "row 2"),
        ("a,b\nc,d,e\n", "row 2"),
        ("a,b\n,d\n", "needs a term"),
        (r#"{"a": "b", "a": "c"}"#, r#"both "b" and "c""#),
        (r#"{"a": 1}"#, "cannot be read"),
        ("\n", "no entries"),
    ];
    for (file, cause) in faults {
        let error = parse(file.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{file}: {error}");
    }
}

#[test]
fn the_longest_term_of_whole_words_matches() {
    let glossary = parse(b"side,Seite\nSide effect,Nebenwirkung\nIT,EDV\nC++,Cpp").unwrap();
    let target = |text| glossary.match_at(text, 0).map(|found| found.target);
    let texts = ["side\n effect", "SIDE effects", "sideways", "IT is", "it is", "C++ is"];
    assert_eq!(texts.map(target), [Some("Nebenwirkung"), Some("Seite"), None, Some("EDV"), None, Some("Cpp")]);
}

#[test]
fn a_written_glossary_reads_back_and_holds_no_formula() {
    let glossary = parse(br#"{"=sum": "+1", "a, \"b\"": "@c; d"}"#).unwrap();
    for format in [GlossaryFormat::Csv, GlossaryFormat::Tsv, GlossaryFormat::Json] {
        assert!(parse(&glossary.to_file(format)).unwrap().entries().eq(glossary.entries()), "{format:?}");
    }
    assert!(glossary.to_file(GlossaryFormat::Csv).starts_with(b"\t=sum,\t+1"));
}

#[test]
fn a_header_may_name_any_known_language() {
    for (pair, header) in [("en-zh", "English,Chinese"), ("en-zh", "english,中文"), ("en-fa", "English,Persian")] {
        let glossary = Glossary::parse(format!("{header}\na,b").as_bytes(), None, pair.parse().unwrap()).unwrap();
        assert_eq!(glossary.entries().collect::<Vec<_>>(), [("a", "b")], "{header}");
    }
}
