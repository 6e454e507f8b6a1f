//! Finds the files in an upload, and reads them one by one.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
    panic::{AssertUnwindSafe, catch_unwind},
};

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::{
    FileFormat, FileSummary, ReadError, ReadOptions, Sink,
    collector::Collector,
    formats, limits,
    unpack::{Unpacker, Zip},
};

pub struct Walk<'a> {
    pub options: &'a ReadOptions,
    pub unpacker: Unpacker<'a>,
    pub sink: Sink<'a>,
    /// Each file so far, with the error that left it out.
    pub files: Vec<(FileSummary, Option<ReadError>)>,
}

impl Walk<'_> {
    /// Reads a file or an archive. An error is one that ends the whole upload.
    pub fn visit(&mut self, mut file: &File, name: Option<&str>, depth: u64) -> Result<(), ReadError> {
        let mut magic = Vec::new();
        file.take(4).read_to_end(&mut magic)?;
        file.rewind()?;
        let outcome = match magic[..] {
            [0x1f, 0x8b, ..] => self.visit_gzip(file, name, depth),
            [b'P', b'K', 3, 4] | [b'P', b'K', 5, 6] => self.visit_zip(file, name, depth),
            _ => formats::recognise(file, name, self.options).and_then(|format| self.read(file, name, format)),
        };
        outcome.or_else(|error| self.record(name, None, Err(error)))
    }

    /// The files, unless none of them could be read.
    pub fn finish(mut self) -> Result<Vec<FileSummary>, ReadError> {
        if self.files.iter().any(|(_, error)| error.is_none()) {
            return Ok(self.files.into_iter().map(|(file, _)| file).collect());
        }
        if self.files.len() <= 1 {
            return Err(self.files.pop().and_then(|(_, error)| error).unwrap_or(ReadError::Empty));
        }
        let first = self.files.into_iter().take(3).filter_map(|(file, _)| Some(file.name? + ": " + &file.error?));
        let reasons = first.collect::<Vec<_>>().join(". ");
        Err(ReadError::NoText(format!("no file in the archive could be read. {reasons}")))
    }

    fn visit_gzip(&mut self, file: &File, name: Option<&str>, depth: u64) -> Result<(), ReadError> {
        self.options.limits.archives().check(depth + 1)?;
        let unpacked = self.unpacker.unpack(MultiGzDecoder::new(file))?;
        self.visit(&unpacked, name.map(without_gz), depth + 1)
    }

    fn visit_zip(&mut self, file: &File, name: Option<&str>, depth: u64) -> Result<(), ReadError> {
        let mut zip = ZipArchive::new(BufReader::new(file))?;
        if formats::is_docx(&zip)? {
            return self.read(file, name, FileFormat::Docx);
        }
        self.options.limits.archives().check(depth + 1)?;
        limits::ARCHIVE_FILES.check(zip.len() as u64)?;
        self.unpacker.meter.check_room(zip.decompressed_size().unwrap_or(0).try_into().unwrap_or(u64::MAX))?;
        // Only an archive inside another adds its name to those of its files.
        let folder = name.filter(|_| depth > 0).map(|name| format!("{name}/")).unwrap_or_default();
        for (index, path) in documents(&zip)? {
            let name = format!("{folder}{path}");
            match self.unpacker.unpack_entry(&mut zip, index) {
                Ok(entry) => self.visit(&entry, Some(&name), depth + 1)?,
                Err(error) => self.record(Some(&name), None, Err(error))?,
            }
        }
        Ok(())
    }

    fn read(&mut self, file: &File, name: Option<&str>, format: FileFormat) -> Result<(), ReadError> {
        let mut collector = Collector::new(self.options, self.unpacker.scratch);
        let parsed = catch_unwind(AssertUnwindSafe(|| formats::read(format, file, &self.unpacker, &mut collector)));
        let crashed = || ReadError::Malformed("the file is damaged or unusual; save it again, or as text".to_owned());
        let outcome =
            parsed.unwrap_or_else(|_| Err(crashed())).and_then(|()| collector.deliver(self.files.len(), self.sink));
        let outcome = outcome.map_err(|error| match error {
            ReadError::Empty if format != FileFormat::Text => {
                ReadError::NoText("it holds only markup, code, pictures or a header".to_owned())
            }
            other => other,
        });
        self.record(name, Some(format), outcome)
    }

    fn record(
        &mut self,
        name: Option<&str>,
        format: Option<FileFormat>,
        outcome: Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        limits::ARCHIVE_FILES.check(self.files.len() as u64 + 1)?;
        let error = match outcome {
            Err(error @ (ReadError::Io(_) | ReadError::TooLarge { .. })) => return Err(error),
            other => other.err(),
        };
        let file =
            FileSummary { name: name.map(str::to_owned), format, error: error.as_ref().map(ToString::to_string) };
        self.files.push((file, error));
        Ok(())
    }
}

fn without_gz(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, extension)| extension.eq_ignore_ascii_case("gz")).map_or(name, |(stem, _)| stem)
}

/// The index and path of each entry, without folders and what file managers and editors leave behind.
fn documents(zip: &Zip) -> Result<Vec<(usize, String)>, ReadError> {
    let is_clutter = |part: &str| {
        let is_hidden = part.starts_with('.') && !matches!(part, "." | "..");
        is_hidden || part.starts_with("~$") || matches!(part, "" | "__MACOSX" | "Thumbs.db" | "desktop.ini")
    };
    let mut documents = Vec::new();
    for (index, path) in zip.file_names().enumerate() {
        let path = path?.replace('\\', "/");
        if !path.trim_start_matches('/').split('/').any(is_clutter) {
            documents.push((index, path));
        }
    }
    Ok(documents)
}
