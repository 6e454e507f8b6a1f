//! `parlance export`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    cli::{
        client::Ask,
        connection::{Connection, Work},
        files::{NewFile, Readers},
        output::Output,
    },
    service::DownloadFormat,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlance export VERSION_ID medical.zip
  parlance export VERSION_ID medical-onnx.zip --format onnx")]
pub struct Args {
    /// An id from `parlance versions`
    #[arg(value_name = "VERSION")]
    id: String,

    /// The zip file to make, which must not exist
    file: PathBuf,

    /// What the file is to hold
    #[arg(long, value_enum, default_value_t)]
    format: DownloadFormat,

    #[command(flatten)]
    connection: Connection,
}

impl Args {
    pub async fn run(&self, output: Output) -> Result<()> {
        let mut file = NewFile::create(&self.file, false, Readers::Anyone)?;
        let (path, query) = (["versions", &self.id, "download"], [("format", self.format)]);
        self.connection
            .with(Work::Records, async |client| client.get(&path).query(&query).download(&mut file.draft).await)
            .await?;
        file.finish()?;
        output.show_made(&self.file)
    }
}
