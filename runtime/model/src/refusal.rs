use crate::{DataError, FieldPath, Problem, Problems, RunId};

/// Why a request to a scheduler was not carried out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(Problems),
    /// The caller may not do this.
    #[error("{0}")]
    Denied(String),
    /// The request is well-formed, but does not fit the present state.
    #[error("{0}")]
    Conflict(String),
    /// The scheduler or its store is away. The request may or may not have taken effect.
    #[error("{0}")]
    Unavailable(String),
}

impl Refusal {
    pub fn no_run(run: RunId) -> Self {
        Self::NotFound(format!("no run has the id {run}"))
    }

    pub fn invalid(message: impl ToString) -> Self {
        FieldPath::default().problem(message).into()
    }
}

impl From<Problems> for Refusal {
    fn from(problems: Problems) -> Self {
        Self::Invalid(problems)
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Invalid(problem.into())
    }
}

impl From<DataError> for Refusal {
    fn from(error: DataError) -> Self {
        match error {
            DataError::Conflict(_) => Self::Conflict(error.to_string()),
            _ => Self::invalid(error),
        }
    }
}
