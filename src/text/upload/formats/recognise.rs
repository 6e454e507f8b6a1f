//! Tells a file's format. A raw upload has no name, so the content must be enough; a name settles doubtful cases.

use std::{fs::File, io::Read, sync::LazyLock};

use regex::Regex;

use super::{FileFormat, dialect::Dialect, xml};
use crate::text::upload::{ReadError, ReadOptions, encoding, limits};

static HTML_START: LazyLock<Regex> = LazyLock::new(|| {
    let elements = "html|head|body|meta|title|main|article|section|div|p|h[1-6]|ul|ol|table";
    Regex::new(&format!(r"(?is)\A(<\?xml.*?\?>|<!--.*?-->|\s)*<(!doctype\s+html|{elements})[\s>]"))
        .expect("the pattern is valid")
});
/// Comments are not JSON, but a clear refusal is better than reading such a file as prose.
static JSON_START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A(\s*(#|//).*\n)*\s*((\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"([^"\\\n]|\\.)*"\s*[,\]])"#)
        .expect("the pattern is valid")
});
/// A heading, a fence, a table's rule, a link or bold text.
static MARKDOWN_MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(#{1,6} \S|```|\|? ?:?-{3,}:? ?\|)|\[[^\]]+\]\([^)\s]+\)|\*\*\w[^*]*\*\*")
        .expect("the pattern is valid")
});

/// The format of a file that is not compressed.
pub fn recognise(file: &File, name: Option<&str>, options: &ReadOptions) -> Result<FileFormat, ReadError> {
    let mut magic = Vec::new();
    file.take(5).read_to_end(&mut magic)?;
    match &magic[..] {
        b"%PDF-" => return Ok(FileFormat::Pdf),
        b"{\\rtf" => return Err(ReadError::Malformed("RTF cannot be read; save the file as DOCX or text".to_owned())),
        _ => {}
    }
    let head = encoding::open(file, options.lang)?.head;
    let extension = name.and_then(|name| name.rsplit_once('.')).map(|(_, extension)| extension.to_lowercase());
    // Markdown may start with HTML.
    if matches!(extension.as_deref(), Some("md" | "markdown")) {
        return Ok(FileFormat::Markdown);
    }
    if let Some(format) = markup_format(&head)? {
        return Ok(format);
    }
    let fits_markdown = file.metadata()?.len() <= limits::MARKDOWN.most;
    Ok(match extension.as_deref() {
        Some("html" | "htm" | "xhtml") => FileFormat::Html,
        Some("jsonl" | "ndjson" | "json") => FileFormat::JsonLines,
        _ if JSON_START.is_match(&head) => FileFormat::JsonLines,
        Some("csv" | "tsv") => FileFormat::Table,
        // Lines that are to stay as they are get no guesses.
        _ if !options.clean && options.column.is_none() => FileFormat::Text,
        _ if Dialect::evident_in(&head, options.column.as_deref()).is_some() => FileFormat::Table,
        _ if fits_markdown && looks_like_markdown(&head) => FileFormat::Markdown,
        _ => FileFormat::Text,
    })
}

fn markup_format(head: &str) -> Result<Option<FileFormat>, ReadError> {
    let start = head.trim_start();
    if !start.starts_with('<') {
        return Ok(None);
    }
    match xml::root_name(start).as_deref() {
        Some("tmx") => Ok(Some(FileFormat::Tmx)),
        Some("xliff") => Ok(Some(FileFormat::Xliff)),
        _ if HTML_START.is_match(start) => Ok(Some(FileFormat::Html)),
        _ if start.starts_with("<?xml") => Err(ReadError::Malformed(
            "the file is XML, but neither TMX nor XLIFF; export its text in one of those, or as plain text".to_owned(),
        )),
        _ => Ok(None),
    }
}

fn looks_like_markdown(head: &str) -> bool {
    let lines: Vec<_> = head.lines().filter(|line| !line.trim().is_empty()).collect();
    let marked = lines.iter().filter(|line| MARKDOWN_MARK.is_match(line)).count();
    let has_paragraphs = lines.len() < head.lines().count();
    marked * 25 > lines.len() || (has_paragraphs && head.starts_with("# "))
}
