//! Bodies too large to hold in memory: uploads coming in, and files going out.

use std::{
    fs::File,
    io::{self, Write},
    mem,
    sync::Arc,
    time::Duration,
};

use axum::{
    body::{Body, BodyDataStream, Bytes, HttpBody},
    extract::{DefaultBodyLimit, FromRequest, Multipart, Request},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio_util::io::{ReaderStream, SyncIoBridge};

use crate::service::{Code, Error, Result, Service, Spool, SpoolKind};

const CHUNK_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(10);

/// Writes a request's files to disk: the parts of a multipart form, or else the body itself.
pub async fn spool(service: &Arc<Service>, kind: SpoolKind, mut request: Request) -> Result<Spool> {
    let mut spool = Spool::new(service.clone(), kind, declared_length(&request))?;
    if !is_multipart(request.headers()) {
        spool.add(None, request.into_body().into_data_stream().map_err(broken)).await?;
        return Ok(spool);
    }
    // The spool has a limit of its own.
    DefaultBodyLimit::disable().apply(&mut request);
    let mut form = Multipart::from_request(request, &()).await.map_err(broken)?;
    while let Some(part) = form.next_field().await.map_err(|error| broken(error.body_text()))? {
        let name = part.file_name().map(str::to_owned);
        if name.is_none() && part.name() != Some("file") {
            let field = part.name().unwrap_or_default();
            return Err(
                Code::InvalidParameter.because(format!("the form's {field:?} is not a file; options go in the query"))
            );
        }
        spool.add(name.filter(|name| !name.is_empty()), part.map_err(|error| broken(error.body_text()))).await?;
    }
    Ok(spool)
}

pub fn is_multipart(headers: &HeaderMap) -> bool {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    content_type.is_some_and(|value| value.to_ascii_lowercase().starts_with("multipart/form-data"))
}

pub fn declared_length(request: &Request) -> u64 {
    request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok()).unwrap_or(0)
}

pub fn broken(cause: impl std::fmt::Display) -> Error {
    Code::MalformedRequest.because(format!("cannot read the request's body: {cause}"))
}

pub fn file(file: File, content_type: &'static str) -> Result<Response> {
    let headers =
        [(header::CONTENT_TYPE, content_type.to_owned()), (header::CONTENT_LENGTH, file.metadata()?.len().to_string())];
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), CHUNK_BYTES);
    Ok((headers, Body::from_stream(chunks)).into_response())
}

/// Sends what `write` writes, as fast as the client takes it. If it fails, the reply breaks off.
pub fn written(write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()> + Send + 'static) -> Body {
    let (reader, writer) = tokio::io::duplex(CHUNK_BYTES);
    let (mut writer, span) = (SyncIoBridge::new(writer), tracing::Span::current());
    let task = tokio::task::spawn_blocking(move || span.in_scope(|| write(&mut writer).map_err(Error::from)));
    let end = async { task.await?.map(|()| Bytes::new()).map_err(io::Error::other) };
    Body::from_stream(ReaderStream::with_capacity(reader, CHUNK_BYTES).chain(stream::once(end)))
}

/// Makes a large body that is refused unread go on being received for a while. Many clients read no reply until they
/// have sent everything, and would see a broken connection instead of the reason.
pub fn lingering(body: Body) -> Body {
    if body.size_hint().upper().is_some_and(|bytes| bytes <= CHUNK_BYTES as u64) {
        return body;
    }
    let mut rest = Lingering(body.into_data_stream());
    Body::from_stream(stream::poll_fn(move |context| rest.chunks().poll_next_unpin(context)))
}

struct Lingering(BodyDataStream);

impl Lingering {
    fn chunks(&mut self) -> &mut BodyDataStream {
        &mut self.0
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        let rest = mem::replace(&mut self.0, Body::empty().into_data_stream());
        tokio::spawn(tokio::time::timeout(LINGER, rest.try_for_each(|_| async { Ok(()) })));
    }
}
