//! Placeholders, capitals, code, spaces and repeats, through a real model.

use std::sync::Arc;

use parlance::{
    text::Glossary,
    translate::{Format, Options},
};

use super::real_model::{T5, as_format, check};

#[test]
fn unnumbered_placeholders_keep_their_order_and_their_meaning() {
    let cases = [
        ("User %s's file number %d", r"^Benutzer %s.*Dateinummer %d$"),
        ("Show the %s server's last %d errors", r"%s.Server.*%d Fehler$"),
        ("Resize to %dx%d pixels in %dms", r"%dx%d Pixel in %dms$"),
        ("Hello %s%s, welcome back", r"^Hallo %s%s, "),
    ];
    check(as_format(Format::Text), &cases);
}

#[test]
fn syntax_that_touches_a_word_does_not_hide_it() {
    let cases = [
        ("{% if user %}Welcome back{% endif %}", r"^\{% if user %}[\w ]*[Ww]illkommen[\w ]*\{% endif %}$"),
        (r"Don\'t delete the file", r"^Löschen Sie die Datei nicht$"),
        (r#"Click \"Save\" now."#, r#"^[^"]*(\\"[^"]*)*$"#),
    ];
    check(as_format(Format::Text), &cases);
}

#[test]
fn words_in_capitals_are_translated_and_acronyms_stay() {
    let cases = [
        ("Click SAVE", "^Klicken Sie auf SPEICHERN$"),
        ("Click DELETE to remove the file.", "^Klicken Sie auf LÖSCHEN, um die Datei"),
        ("You MUST restart the computer.", "^Sie MÜSSEN den Computer"),
        ("This is a BIG house.", "ein GROSSES Haus"),
        ("Do NOT open the door.", "Tür NICHT"),
        ("The WHO says that AIDS is a problem in the US.", "WHO .*AIDS .*USA"),
        ("Ask the IT department.", "IT-Abteilung"),
        ("The LED shows that the RAM is full.", "LED .*RAM"),
        ("The FLOOR function calls FLOOR.MATH in a WHERE clause.", r"FLOOR.*FLOOR\.MATH.*WHERE"),
        ("Treatment with VELCADE or ADROVANCE is safe.", "VELCADE oder ADROVANCE"),
        ("It can cause toxic epidermal necrolysis (TEN).", r"\(TEN\)"),
        ("CONTACT US", "UNS$"),
        ("THE US AND THE EU SIGN A DEAL", "^DIE USA UND DIE EU"),
        ("NO", "^NEIN$"),
    ];
    check(as_format(Format::Text), &cases);
}

#[test]
fn indented_code_stays_and_indented_prose_does_not() {
    let blocks = [
        "def open_door(key):\n    # open the red door\n    if key is None:\n        pass\n\n    return True",
        "    pip install green house\n    make install",
        "\tname: house\n\tcolor: red",
        "    if (ready) {\n        console.log(\"The total of the order is\", total);\n    }",
        "    SELECT name FROM house WHERE price > 5;",
        "    SELECT name\n    FROM users\n    WHERE age > 5",
        "def pairs(x, y):\n    for a, b in zip(x, y): yield a",
        "~~~\nthe house\n~~~",
    ];
    for code in blocks {
        assert_eq!(
            T5.translate(&format!("Water\n\n{code}\n\nMilk"), Format::Text),
            format!("Wasser\n\n{code}\n\nMilch")
        );
    }
    let prose = [
        ("    The house is old.\n    and cold", r"^    Das Haus ist alt\.\n    und kalt$"),
        ("    - Open the file(s)\n\n        git add the house", r"Datei.*\n\n        git add the house$"),
        ("git is a tool that tracks changes\n  and keeps your history", "ist ein"),
        ("  where n = number of patients", "Patienten"),
    ];
    check(as_format(Format::Text), &prose);
}

#[test]
fn spaces_are_neither_lost_nor_gained() {
    check(as_format(Format::Text), &[("Dr.\u{a0}Weber takes 5\u{202f}mg.", "^Dr.\u{a0}Weber nimmt 5\u{202f}mg")]);
    let html = [
        ("The price is 10&nbsp;euros.", "^Der Preis beträgt 10&nbsp;Euro"),
        ("The old<br>man is here.", "^Der alte<br>Mann ist"),
        ("The old <br>man is here.", "^Der alte <br>Mann ist"),
        ("We have<br>sold<br>the old house", "^[^<]+<br>[^<]+<br>[^<]+$"),
        ("The <!-- c --> house is old.", "^Das <!-- c --> Haus ist"),
        ("Water.\n<!-- a -->\n<!-- b -->\nMilk.", r"^Wasser\.\n<!-- a -->\n<!-- b -->\nMilch\.$"),
        ("Click <i></i> here.", "Sie <i></i> hier"),
    ];
    check(as_format(Format::Html), &html);
    let lines = "<a xml:space='preserve'><b>The house\n  is old.</b><b xml:space='default'>The house\nis old.</b></a>";
    check(as_format(Format::Xml), &[(lines, "<b>Das Haus\n  ist alt.</b>.*>Das Haus ist alt.<")]);
}

#[test]
fn a_custom_element_is_not_taken_for_one_whose_name_it_starts_with() {
    for (text, name) in [("We sell <@/>Berlin houses.", "brand-logo"), ("Click <@/> to save the file.", "input-hint")] {
        let translate = |name| T5.translate(&text.replace('@', name), Format::Html).replace(name, "@");
        assert_eq!(translate(name), translate("x-mark"));
    }
}

#[test]
fn a_price_keeps_its_currency_and_its_amount() {
    let cases = [
        ("We deliver for $5.", r"^Wir liefern für (\$5|5 \$)\.$"),
        ("We deliver to Europe for $5.", r"^Wir liefern für (\$5|5 \$) an Europa\.$"),
        ("The entrepreneur lost £5 billion.", r"hat (£5 Milliarden|5 Milliarden £) verloren\.$"),
        ("The eurozone lost $5 billion.", "Eurozone hat 5 Milliarden Dollar"),
    ];
    check(as_format(Format::Text), &cases);
    let cases = [
        ("Breakfast is available for the chauffeur for £10.", r"pour (£10|10 £)\.$"),
        ("The eurozone lost $5 billion.", "zone euro .*5 milliards de dollars"),
    ];
    check(Options { pair: "en-fr".parse().unwrap(), ..T5.options.clone() }, &cases);
}

#[test]
fn a_repeat_is_as_long_as_its_source() {
    let (very, drawn_out) =
        (format!("This is {}good.", "very ".repeat(60)), format!("It is s{} good.", "o".repeat(60)));
    let cases = [
        (very.as_str(), r"^Das ist (sehr ){60}gut\.$"),
        (&drawn_out, r" so{60} gut\.$"),
        ("No, no, no, no, no, no, I will not go.", "^Nein, (nein, ){5}ich "),
        ("Don't go, don't go, don't go!", "nicht.*nicht"),
        ("The code is 0 0 0 0 0 0 0 0 0 0 0 0 today.", r"^\D*0( 0){11}\D*$"),
        ("Introduction ............ 5", r"^Ein\w+ \.{12} 5$"),
    ];
    check(as_format(Format::Text), &cases);
}

#[test]
fn the_branches_of_a_message_are_translated() {
    let cases = [
        (
            "You have {n, plural, =0 {no messages}\n one {# new message} other {# new messages}}.",
            r"^Sie haben \{n, plural, =0 \{keine Nachrichten}\n one \{# neue Nachricht} other \{# neue Nachrichten}}",
        ),
        (
            "{g, select, female {{n, plural, one {She has {n} cat.} other {She has {n} cats.}}}}",
            r"^\{g, select, female \{\{n, plural, one \{Sie hat \{n} Katze\.} other \{Sie hat \{n} Katzen\.}}}}$",
        ),
        ("{n, plural, one {Type '{' once} other {Type '{' # times}}", r"^\{n, plural, one \{.*} other \{"),
        ("{n, plural, one {The\n  file} other {Files:\n  size = #\n  more}}", r"(?s)^\{n, plural, one \{.*} other \{"),
        ("Use `{n, plural, other {# files}}` here.", r"`\{n, plural, other \{# files}}`"),
    ];
    check(as_format(Format::Text), &cases);
    check(as_format(Format::Html), &[("{n, plural, other {# <i>red</i> cars}}", r"\{# <i>rote</i> Autos}}$")]);
}

#[test]
fn a_term_is_written_once_and_as_the_glossary_spells_it() {
    let terms = [("properties", "Eigenschaften"), ("period", "Zeitraum")];
    let glossaries = vec![Arc::new(Glossary::new(terms.map(|(a, b)| (a.into(), b.into()))).unwrap())];
    // Shown the German term, the model drops it from this sentence.
    let dropped = "The concepts in BAILS are so generic that they can be applied to any format that supports \
                   document-level user-defined properties.";
    let cases = [(dropped, "definierte Eigenschaften"), ("The treatment period is short.", "Behandlungs-Zeitraum")];
    check(Options { glossaries, ..T5.options.clone() }, &cases);
}
