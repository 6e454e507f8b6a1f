//! From bytes to UTF-8.

use std::io::{self, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::ReadError;
use crate::text::{Lang, declaration::declared_encoding};

const BLOCK_BYTES: usize = 64 << 10;

/// Reads as a file's whole text, in valid UTF-8 without a byte order mark.
pub struct Text<R> {
    /// The start of the text, to look at before reading.
    pub head: String,
    whole: R,
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.whole.read(buffer)
    }
}

/// `lang` helps to guess the encoding of a short file.
pub fn open(mut file: impl Read + Seek, lang: Option<Lang>) -> Result<Text<impl Read>, ReadError> {
    let encoding = choose_encoding(&mut file, lang)?;
    file.rewind()?;
    let mut builder = DecodeReaderBytesBuilder::new();
    let mut decoded = builder.encoding(Some(encoding)).bom_override(true).strip_bom(true).build(file);
    let mut head = Vec::new();
    decoded.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut head)?;
    if is_binary(&head) {
        return Err(ReadError::Binary);
    }
    Ok(Text { head: String::from_utf8_lossy(&head).into_owned(), whole: io::Cursor::new(head).chain(decoded) })
}

/// A whole file, such as a glossary or a text to translate.
pub fn read_text(file: &[u8], lang: Option<Lang>) -> Result<String, ReadError> {
    Ok(io::read_to_string(open(io::Cursor::new(file), lang)?)?)
}

/// What markup declares, or else a guess. Files are often saved again with a stale declaration, so the bytes alone say
/// whether they are Unicode.
fn choose_encoding(mut file: impl Read + Seek, lang: Option<Lang>) -> io::Result<&'static Encoding> {
    let mut start = Vec::new();
    file.rewind()?;
    file.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut start)?;
    // The output encoding of UTF-16 is UTF-8 too.
    let legacy = declared_encoding(&start).filter(|declared| declared.output_encoding() != UTF_8);
    let guess = guess_encoding(file, lang)?;
    Ok(if guess == Some(UTF_8) { UTF_8 } else { legacy.or(guess).unwrap_or(UTF_8) })
}

/// Reads up to the first block that is not plain ASCII, since only that tells encodings apart. `None` if all of it is.
fn guess_encoding(mut file: impl Read + Seek, lang: Option<Lang>) -> io::Result<Option<&'static Encoding>> {
    file.rewind()?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut block = vec![0; BLOCK_BYTES];
    let mut telling_blocks = 0;
    while telling_blocks < 2 {
        let length = file.read(&mut block)?;
        if length == 0 {
            break;
        }
        telling_blocks += usize::from(detector.feed(&block[..length], false));
    }
    // chardetng takes its hint as a country's domain, which for these languages is their own code.
    let domain =
        lang.as_ref().map(Lang::as_str).filter(|code| ["de", "es", "fr", "it", "nl", "pl", "pt", "ro"].contains(code));
    Ok((telling_blocks > 0).then(|| detector.guess(domain.map(str::as_bytes), Utf8Detection::Allow)))
}

/// Text has a stray control character at most; one random byte in ten is one.
fn is_binary(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=25 | 28..=31)).count();
    controls * 50 > head.len()
}
