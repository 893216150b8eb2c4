use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use tickcell_model::{Problems, Refusal, api::ProblemDocument};

pub(crate) struct HttpError {
    status: StatusCode,
    detail: String,
    errors: Problems,
}

impl HttpError {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string(), errors: Problems::default() }
    }
}

impl From<Refusal> for HttpError {
    fn from(refusal: Refusal) -> Self {
        let detail = refusal.to_string();
        match refusal {
            Refusal::NotFound(_) => Self::new(StatusCode::NOT_FOUND, detail),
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
        let document = ProblemDocument { title, status: status.as_u16(), detail, errors };
        (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(document))
            .into_response()
    }
}
