//! `parlance backup` and `parlance restore`.

use std::{io::BufWriter, path::PathBuf};

use anyhow::{Result, ensure};

use crate::{
    cli::{
        client::Ask,
        connection::{Holder, ServerArgs},
        exit::Exit,
        files::{NewFile, Readers},
        flags::DataDir,
        output::Output,
    },
    service::PendingBackup,
    store::{Backup, is_data_folder},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlance backup monday.zip
  parlance backup monday.zip --models --url http://localhost:8080")]
pub struct BackupArgs {
    /// The file to make, which must not exist
    file: PathBuf,

    /// Include the running server's models, so that a restored server needs to download none
    #[arg(long)]
    models: bool,

    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  parlance restore monday.zip --data-dir /srv/parlance")]
pub struct RestoreArgs {
    /// A file that `parlance backup` made
    file: PathBuf,

    #[command(flatten)]
    data_dir: DataDir,
}

impl BackupArgs {
    /// The file gets its name only once it has been read back.
    pub async fn run(&self, output: Output) -> Result<()> {
        NewFile::check(&self.file, false)?;
        if self.server.url().is_none() {
            let folder = self.server.data_dir.path()?;
            ensure!(is_data_folder(&folder), "there is no data folder at {}; set --data-dir", folder.display());
        }
        let holder = self.server.holder().await?;
        let mut file = NewFile::create(&self.file, false, Readers::Owner)?;
        match holder {
            Holder::Server(client) => {
                client.get(&["backup"]).query(&[("models", self.models)]).download(&mut file.draft).await?;
            }
            Holder::ThisCommand(_) if self.models => {
                return Err(Exit::Usage.because("usage", "--models needs a running server, which knows its models"));
            }
            Holder::ThisCommand(store) => PendingBackup::of(&store)?.write(BufWriter::new(&mut file.draft))?,
        }
        Backup::open(file.draft.path())?;
        file.finish()?;
        output.show_made(&self.file)
    }
}

impl RestoreArgs {
    pub fn run(&self, output: Output) -> Result<()> {
        let folder = self.data_dir.path()?;
        let backup =
            Backup::open(&self.file).map_err(|it| Exit::Refused.because("unreadable_file", format!("{it:#}")))?;
        backup.restore(&folder)?;
        let folder = folder.to_string_lossy();
        output.show(&serde_json::json!({"data_dir": folder}), |_| format!("Restored to {folder}."))
    }
}
