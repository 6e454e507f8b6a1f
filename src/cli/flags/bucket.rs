//! The flags that give a server a bucket, and starting the work that they ask for.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::{
    service::{Duty, Publisher, Revision, Service},
    store::{Bucket, BucketUrl},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Replicas (the AWS_* variables name the store and its credentials)")]
pub struct BucketArgs {
    /// Be the primary, and publish versions, glossaries and key hashes to s3://BUCKET[/PREFIX]
    #[arg(long, env = "PARLANCE_PUBLISH_TO", value_name = "URL")]
    publish_to: Option<BucketUrl>,

    /// Be a replica, which only translates, with what a primary has published to s3://BUCKET[/PREFIX]
    #[arg(long, env = "PARLANCE_FOLLOW", value_name = "URL", conflicts_with_all = ["publish_to", "adopt"])]
    follow: Option<BucketUrl>,

    /// If another data folder has left the bucket at this revision, take in its state and go on from there
    #[arg(long, env = "PARLANCE_ADOPT", value_name = "REVISION", requires = "publish_to")]
    adopt: Option<Revision>,
}

impl BucketArgs {
    pub fn duty(&self) -> Duty {
        if self.follow.is_some() { Duty::Replica } else { Duty::Primary }
    }

    pub fn open(&self) -> Result<Option<Bucket>> {
        self.publish_to.clone().or(self.follow.clone()).map(Bucket::open).transpose()
    }

    /// Returns once the service may take requests. A primary gets a publisher to run.
    pub async fn join(&self, bucket: Option<Bucket>, service: &Arc<Service>) -> Result<Option<Publisher>> {
        match (bucket, self.duty()) {
            (None, _) => Ok(None),
            (Some(bucket), Duty::Replica) => service.follow(bucket).await.map(|()| None),
            (Some(bucket), Duty::Primary) => Publisher::start(service.clone(), bucket, self.adopt).await.map(Some),
        }
    }
}

/// The publisher outlasts `work`, so that the changes of the last requests reach the bucket too.
pub async fn publishing<T>(publisher: Option<Publisher>, work: impl Future<Output = T>) -> T {
    let Some(publisher) = publisher else { return work.await };
    let done = CancellationToken::new();
    let work = async {
        let _cancels = done.drop_guard_ref();
        work.await
    };
    tokio::join!(work, publisher.run(done.clone())).0
}
