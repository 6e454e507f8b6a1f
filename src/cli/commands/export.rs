//! `parlance export`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    cli::{
        client::{Ask, Client},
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
        NewFile::check(&self.file, false)?;
        let download = async |client: &Client| {
            let mut file = NewFile::create(&self.file, false, Readers::Anyone)?;
            let request = client.get(&["versions", &self.id, "download"]).query(&[("format", self.format)]);
            request.download(&mut file.draft).await?;
            file.finish()
        };
        self.connection.with(Work::Records, download).await?;
        output.show_made(&self.file)
    }
}
