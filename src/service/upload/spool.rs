//! A request's files, streamed to disk as they arrive.

use std::{pin::pin, sync::Arc};

use futures::{Stream, StreamExt};
use tempfile::TempPath;
use tokio::io::{AsyncWriteExt, BufWriter};

use crate::service::{Code, Result, Service};

const BUFFER_BYTES: usize = 256 << 10;
const MAX_FILES: usize = 10_000;
/// A glossary is read into memory whole.
const MAX_GLOSSARY_BYTES: u64 = 16 << 20;

/// What the files are, which limits their size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpoolKind {
    /// Text, or a bundle.
    Upload,
    Glossary,
}

/// Its files are removed when it is dropped.
pub struct Spool {
    service: Arc<Service>,
    kind: SpoolKind,
    files: Vec<SpooledFile>,
    bytes: u64,
}

pub(in crate::service) struct SpooledFile {
    pub name: Option<String>,
    pub path: TempPath,
}

impl Spool {
    /// `declared_bytes`, the least that the request says it holds, lets an oversized one be refused at once.
    pub fn new(service: Arc<Service>, kind: SpoolKind, declared_bytes: u64) -> Result<Self> {
        let spool = Self { service, kind, files: Vec::new(), bytes: 0 };
        spool.check_size(declared_bytes)?;
        Ok(spool)
    }

    pub async fn add(
        &mut self,
        name: Option<String>,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<()> {
        if self.files.len() == MAX_FILES {
            return Err(Code::UploadTooLarge.because(format!("send at most {MAX_FILES} files in one request")));
        }
        let (file, path) = self.service.blocking(|service| Ok(service.store.scratch()?)).await?.into_parts();
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, tokio::fs::File::from_std(file));
        let mut chunks = pin!(chunks);
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk?;
            self.bytes += chunk.as_ref().len() as u64;
            self.check_size(self.bytes)?;
            writer.write_all(chunk.as_ref()).await?;
        }
        writer.flush().await?;
        self.files.push(SpooledFile { name, path });
        Ok(())
    }

    pub(in crate::service) fn files(&self) -> &[SpooledFile] {
        &self.files
    }

    fn check_size(&self, bytes: u64) -> Result<()> {
        if self.kind == SpoolKind::Glossary && bytes > MAX_GLOSSARY_BYTES {
            let detail = format!("a glossary may have up to {} MB", MAX_GLOSSARY_BYTES >> 20);
            return Err(Code::UploadTooLarge.because(detail));
        }
        let limit = self.service.settings.limits.upload_bytes;
        if bytes <= limit {
            return Ok(());
        }
        Err(Code::UploadTooLarge.because(format!(
            "the upload is over the limit of {limit} bytes; split it, or raise the server's --max-upload-mb"
        )))
    }
}
