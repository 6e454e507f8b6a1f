use axum::{
    Json,
    http::StatusCode,
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::StreamExt;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::NoQuery;
use crate::{
    api::{
        App,
        auth::Managing,
        extract::{JsonBody, ListQuery, Path},
    },
    service::{Job, JobFilter, JobRequest, Page, Paging, Result},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_job, list_jobs))
        .routes(routes!(get_job, cancel_job))
        .routes(routes!(follow_job))
}

/// Queue a job
#[utoipa::path(
    post, path = "/v1/jobs", tag = "jobs", request_body = JobRequest,
    responses((status = ACCEPTED, description = "The queued job", body = Job))
)]
async fn create_job(
    Managing(service, access): Managing,
    _: NoQuery,
    JsonBody(request): JsonBody<JobRequest>,
) -> Result<(StatusCode, Json<Job>)> {
    let job = service.blocking(move |service| service.create_job(&access, &request)).await?;
    Ok((StatusCode::ACCEPTED, Json(job)))
}

/// List the jobs, newest first
#[utoipa::path(
    get, path = "/v1/jobs", tag = "jobs", params(JobFilter, Paging),
    responses((status = OK, description = "A page of jobs", body = Page<Job>))
)]
async fn list_jobs(
    Managing(service, access): Managing,
    ListQuery(filter, paging): ListQuery<JobFilter>,
) -> Result<Json<Page<Job>>> {
    service.jobs(&access, &filter, &paging).map(Json)
}

/// Get a job
#[utoipa::path(
    get, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = OK, description = "The job", body = Job))
)]
async fn get_job(Managing(service, access): Managing, Path(id): Path<String>, _: NoQuery) -> Result<Json<Job>> {
    service.job(&access, &id).map(Json)
}

/// Cancel a job
#[utoipa::path(
    delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = OK, description = "The cancelled job", body = Job))
)]
async fn cancel_job(Managing(service, access): Managing, Path(id): Path<String>, _: NoQuery) -> Result<Json<Job>> {
    service.blocking(move |service| service.cancel_job(&access, &id)).await.map(Json)
}

/// One server-sent event.
#[derive(ToSchema)]
struct JobEvent {
    /// A `Job`.
    #[expect(dead_code)]
    #[schema(content_media_type = "application/json")]
    data: String,
}

/// Follow a job
///
/// Each server-sent event's data is the whole job as JSON. The first comes at once, and the stream ends after the
/// one in which the job has finished.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/events", tag = "jobs", params(("id" = String, Path)),
    responses((status = OK, description = "Server-sent events", body = JobEvent, content_type = "text/event-stream"))
)]
async fn follow_job(
    Managing(service, access): Managing,
    Path(id): Path<String>,
    _: NoQuery,
) -> Result<impl IntoResponse> {
    let events = service.job_events(&access, &id)?.map(|job| Event::default().json_data(job));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}
