//! Full stops that end no sentence, and that sentencex does not know.

use super::{Lang, is_listed};

/// What a language adds to sentencex's rules. The lists are separated by spaces.
struct Conventions {
    /// Abbreviations that always lead on to more of the sentence, in lower case.
    leading: &'static str,
    /// Abbreviations that may also end a sentence, in lower case.
    trailing: &'static str,
    /// Words that begin a sentence when they have a capital. They settle the doubtful cases.
    starters: &'static str,
    /// Whether "3." means "third".
    dotted_ordinals: bool,
}

const TITLES: &str = "dr prof mr mrs ms e.g i.e vs cf";

const ENGLISH: Conventions = Conventions {
    leading: "approx incl excl resp",
    trailing: "a.m p.m u.s u.k max min tel vol eq ch para",
    starters: "The A An This That These Those It He She We They You I There Then In If But And However Do Please",
    dotted_ordinals: false,
};

const GERMAN: Conventions = Conventions {
    leading: "abb abs abschn allg anh anm bd bspw bzw ca dipl dt ehem einschl engl evtl exkl geb gem ggf ggfs hl hr \
              hrsg inkl insb insbes kap lt mind nat od rer sog tab tel vgl ziff zzgl z.b d.h",
    trailing: "abl az bgbl e.v i.m i.v jh jhd max min mio mrd p.o s.c sek std str tsd",
    starters: "Der Die Das Den Dem Ein Eine Einen Er Sie Es Wir Ich Ihr Man Dies Diese Dieser Dieses Im In Am An Auf \
               Aus Bei Mit Nach Von Vor Für Zu Zum Um Und Aber Doch Auch Dann Danach Damit Dabei Daher Da Wenn Als \
               Wie Was Wer So Bitte Nun Hier Dort",
    dotted_ordinals: true,
};

const FRENCH: Conventions = Conventions {
    leading: "m mm mme mmes mlle pr st ste",
    trailing: "janv févr avr juil oct nov déc j.-c max min réf",
    starters: "Le La Les Un Une Il Elle Ils Elles Nous Vous Je On Ce Cette Ces Cela En Dans Mais Et Si Pour",
    dotted_ordinals: false,
};

const ROMANIAN: Conventions = Conventions {
    leading: "dl dna dra d-l d-na dvs nr str bd jud alin lit pag ex aprox sf ing conf tel",
    trailing: "mil mld sec",
    starters: "El Ea Ei Ele Noi Eu Un O Acest Acesta Aceasta În La Dar Și Dacă Pentru Nu",
    dotted_ordinals: false,
};

const DOTTED_ORDINALS: Conventions = Conventions { dotted_ordinals: true, ..PLAIN };
const PLAIN: Conventions = Conventions { leading: "", trailing: "", starters: "", dotted_ordinals: false };

/// Whether the full stop between `head` and `next` leaves the sentence open.
pub(super) fn continues(head: &str, next: &str, lang: Lang) -> bool {
    let conventions = conventions_of(lang);
    let last = head.rsplit(char::is_whitespace).next().unwrap_or_default();
    let last = last.trim_start_matches(|c: char| !c.is_alphanumeric());
    let lowered = last.to_lowercase();
    if is_listed(TITLES, &lowered) || is_listed(conventions.leading, &lowered) || head.ends_with("z. B") {
        return true;
    }
    let is_doubtful = is_initial(last)
        || is_listed(conventions.trailing, &lowered)
        || (conventions.dotted_ordinals && is_ordinal(last));
    let next_word = next.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    is_doubtful && !is_listed(conventions.starters, next_word)
}

fn conventions_of(lang: Lang) -> &'static Conventions {
    match lang.as_str() {
        "en" => &ENGLISH,
        "de" => &GERMAN,
        "fr" => &FRENCH,
        "ro" => &ROMANIAN,
        "cs" | "da" | "et" | "fi" | "hr" | "hu" | "nb" | "no" | "sk" | "sl" | "tr" => &DOTTED_ORDINALS,
        _ => &PLAIN,
    }
}

/// A single letter, as in "J. Weber" or "u. a.".
fn is_initial(word: &str) -> bool {
    let mut letters = word.chars();
    letters.next().is_some_and(|c| c.is_lowercase() || c.is_uppercase()) && letters.next().is_none()
}

/// "3", "3.10" or "3./4" before a full stop, but not a year.
fn is_ordinal(word: &str) -> bool {
    let number = word.rsplit(['.', '/', '-', '–']).next().unwrap_or_default();
    (1..=3).contains(&number.len()) && number.bytes().all(|byte| byte.is_ascii_digit())
}
