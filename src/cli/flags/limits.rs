//! The flags of `parlance serve` that set limits.

use clap::value_parser;

use crate::{service::Limits, text::ReadLimits, translate::MAX_BEAM};

/// Twice the sentences in a worker's batch, so that it stays full.
const REQUESTS_FOR_A_THREAD: usize = 128;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// The size of a JSON request, in MiB
    #[arg(long, env = "PARLANCE_MAX_REQUEST_MB", value_name = "N", default_value_t = 16)]
    max_request_mb: u16,

    /// The number of texts in a request to translate
    #[arg(long, env = "PARLANCE_MAX_TEXTS", value_name = "N", default_value_t = 50_000)]
    max_texts: usize,

    /// The number of sentences in a request to translate
    #[arg(long, env = "PARLANCE_MAX_SENTENCES", value_name = "N", default_value_t = 200_000)]
    max_sentences: u32,

    /// The width of beam search
    #[arg(long, env = "PARLANCE_MAX_BEAM", value_name = "N", default_value_t = MAX_BEAM as u8,
          value_parser = value_parser!(u8).range(1..=MAX_BEAM as i64))]
    max_beam: u8,

    /// The size of an upload or a bundle, both as sent and unpacked, in MiB
    #[arg(long, env = "PARLANCE_MAX_UPLOAD_MB", value_name = "N", default_value_t = 4096)]
    max_upload_mb: u32,

    /// The nesting of archives in an upload
    #[arg(long, env = "PARLANCE_MAX_ARCHIVE_DEPTH", value_name = "N",
          default_value_t = ReadLimits::default().archive_depth, value_parser = value_parser!(u64).range(..=100))]
    max_archive_depth: u64,

    /// The nesting of elements in an uploaded XML or DOCX file
    #[arg(long, env = "PARLANCE_MAX_ELEMENT_DEPTH", value_name = "N",
          default_value_t = ReadLimits::default().element_depth)]
    max_element_depth: u64,

    /// The memory for reading a PDF, in MiB
    #[arg(long, env = "PARLANCE_MAX_PDF_MB", value_name = "N",
          default_value_t = (ReadLimits::default().pdf_bytes >> 20) as u32)]
    max_pdf_mb: u32,

    /// The processor time for reading a PDF
    #[arg(long, env = "PARLANCE_MAX_PDF_SECONDS", value_name = "N",
          default_value_t = ReadLimits::default().pdf_seconds, value_parser = value_parser!(u64).range(1..))]
    max_pdf_seconds: u64,

    /// The size of a recipe, in KiB
    #[arg(long, env = "PARLANCE_MAX_RECIPE_KB", value_name = "N", default_value_t = 64)]
    max_recipe_kb: u16,

    /// The number of jobs that wait, besides the automatic ones
    #[arg(long, env = "PARLANCE_MAX_QUEUED_JOBS", value_name = "N", default_value_t = 1000)]
    max_queued_jobs: usize,

    /// The number of short requests to translate, of up to 4 KiB of text, that are in hand [default: 128 for each thread]
    #[arg(long, env = "PARLANCE_MAX_QUEUED_REQUESTS", value_name = "N")]
    max_queued_requests: Option<u32>,

    /// The number of longer requests to translate that are in hand
    #[arg(long, env = "PARLANCE_MAX_QUEUED_BULK", value_name = "N", default_value_t = 64)]
    max_queued_bulk: u32,

    /// The size of all the large JSON requests that are in hand, in MiB
    #[arg(long, env = "PARLANCE_MAX_QUEUED_MB", value_name = "N", default_value_t = 32)]
    max_queued_mb: u16,
}

impl LimitArgs {
    pub fn limits(&self, threads: usize) -> Limits {
        Limits {
            request_bytes: usize::from(self.max_request_mb) << 20,
            texts: self.max_texts,
            sentences: self.max_sentences as usize,
            beam: self.max_beam.into(),
            upload_bytes: u64::from(self.max_upload_mb) << 20,
            reading: ReadLimits {
                archive_depth: self.max_archive_depth,
                element_depth: self.max_element_depth,
                pdf_bytes: u64::from(self.max_pdf_mb) << 20,
                pdf_seconds: self.max_pdf_seconds,
            },
            recipe_bytes: usize::from(self.max_recipe_kb) << 10,
            queued_jobs: self.max_queued_jobs,
            queued_requests: self.max_queued_requests.map_or(threads * REQUESTS_FOR_A_THREAD, |count| count as usize),
            queued_bulk: self.max_queued_bulk as usize,
            queued_bytes: usize::from(self.max_queued_mb) << 20,
        }
    }
}
