use axum::{
    Extension, Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use tickcell_model::{Problems, Refusal, api::ProblemDocument, shorten};

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

pub(crate) struct HttpError {
    pub(crate) status: StatusCode,
    pub(crate) detail: String,
    errors: Problems,
}

/// In an error's response, for the console to show as a page.
#[derive(Clone)]
pub(crate) struct Detail(pub(crate) String);

impl HttpError {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string(), errors: Problems::default() }
    }

    pub(crate) fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, shorten(&detail.to_string(), 2000))
    }
}

impl From<Refusal> for HttpError {
    fn from(refusal: Refusal) -> Self {
        let detail = refusal.to_string();
        match refusal {
            Refusal::NotFound(_) => Self::new(StatusCode::NOT_FOUND, detail),
            Refusal::Denied(_) => Self::new(StatusCode::FORBIDDEN, detail),
            Refusal::Conflict(_) => Self::new(StatusCode::CONFLICT, detail),
            Refusal::Unavailable(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, detail),
            Refusal::Invalid(errors) => {
                Self { status: StatusCode::UNPROCESSABLE_ENTITY, detail, errors }
            }
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let Self { status, detail, errors } = self;
        let title = status.canonical_reason().unwrap_or_default().into();
        let extension = Extension(Detail(detail.clone()));
        let document = ProblemDocument { title, status: status.as_u16(), detail, errors };
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (status, advice, extension, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(document))
            .into_response()
    }
}
