//! Why a request gets no predictions.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

#[derive(Debug)]
pub(crate) struct Refusal {
    status: StatusCode,
    message: String,
    field: Option<String>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), field: None }
    }

    /// The request's `field` is at fault, if one is.
    pub(crate) fn invalid(field: Option<&str>, message: impl ToString) -> Self {
        Self {
            field: field.map(str::to_owned),
            ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, as_json(&json!({ "error": self.message, "field": self.field })))
            .into_response()
    }
}

/// An answer that no browser takes for a page.
pub(crate) fn as_json(value: &Value) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ];
    (headers, serde_json::to_vec(value).unwrap_or_default()).into_response()
}
