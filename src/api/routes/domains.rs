use axum::Json;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{NoFilter, NoQuery};
use crate::{
    api::{
        App,
        auth::Managing,
        extract::{JsonBody, ListQuery, Path, Query},
    },
    service::{DeleteOptions, Deleted, Domain, DomainChange, Page, Paging, PairFilter, Result},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_domains))
        .routes(routes!(get_domain, change_domain, delete_domain))
        .routes(routes!(roll_back))
}

/// List the domains, by name
#[utoipa::path(
    get, path = "/v1/domains", tag = "domains", params(Paging),
    responses((status = OK, description = "A page of domains", body = Page<Domain>))
)]
async fn list_domains(
    Managing(service, access): Managing,
    ListQuery(_none, paging): ListQuery<NoFilter>,
) -> Result<Json<Page<Domain>>> {
    service.domains(&access, &paging).map(Json)
}

/// Get a domain, with its corpora and pairs
#[utoipa::path(
    get, path = "/v1/domains/{domain}", tag = "domains", params(("domain" = String, Path)),
    responses((status = OK, description = "The domain", body = Domain))
)]
async fn get_domain(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    _: NoQuery,
) -> Result<Json<Domain>> {
    service.domain(&access, &domain).map(Json)
}

/// Change a domain's pairs, or lift or set its pins
///
/// `pair` limits `pinned` to one pair.
#[utoipa::path(
    patch, path = "/v1/domains/{domain}", tag = "domains", params(("domain" = String, Path), PairFilter),
    request_body = DomainChange,
    responses((status = OK, description = "The changed domain", body = Domain))
)]
async fn change_domain(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    Query(filter): Query<PairFilter>,
    JsonBody(change): JsonBody<DomainChange>,
) -> Result<Json<Domain>> {
    service.blocking(move |service| service.change_domain(&access, &domain, &change, &filter)).await.map(Json)
}

/// Delete a domain and all its text
#[utoipa::path(
    delete, path = "/v1/domains/{domain}", tag = "domains", params(("domain" = String, Path), DeleteOptions),
    responses((status = OK, description = "What else it affected", body = Deleted))
)]
async fn delete_domain(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    Query(options): Query<DeleteOptions>,
) -> Result<Json<Deleted>> {
    service.blocking(move |service| service.delete_domain(&access, &domain, options)).await.map(Json)
}

/// Step back to the version that was active before
///
/// The last step is to the plain model. It pins the choice.
#[utoipa::path(
    post, path = "/v1/domains/{domain}/rollback", tag = "versions", params(("domain" = String, Path), PairFilter),
    responses((status = OK, description = "The domain afterwards", body = Domain))
)]
async fn roll_back(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    Query(filter): Query<PairFilter>,
) -> Result<Json<Domain>> {
    service.blocking(move |service| service.roll_back(&access, &domain, &filter)).await.map(Json)
}
