//! The table of routes. A route cannot be added without saying who may use it, and its part of the
//! OpenAPI document comes from its handler's own signature, so the two cannot come to differ.

use axum::{
    Json, Router,
    body::Bytes,
    handler::Handler,
    http::{Method, StatusCode, header},
    middleware,
    response::NoContent,
    routing::{MethodFilter, get, on},
};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};
use tickcell_model::api::ProblemDocument;

use crate::{
    App,
    guard::{Access, guard},
    problem::{self, HttpError},
};

const BASE: &str = "/api/v1";

pub(crate) struct Api {
    app: App,
    router: Router<App>,
    paths: Value,
    schemas: SchemaGenerator,
    /// Of the routes that are added next.
    section: (&'static str, &'static str),
}

pub(crate) struct Operation<'a> {
    json: Value,
    schemas: &'a mut SchemaGenerator,
}

/// A handler's argument.
pub(crate) trait Input {
    fn describe(_: &mut Operation) {}
}

/// What a handler returns.
pub(crate) trait Output {
    fn describe(operation: &mut Operation);
}

pub(crate) trait Signature<Inputs> {
    fn describe(operation: &mut Operation);
}

macro_rules! signature {
    ($($input:ident),*) => {
        impl<F: Fn($($input),*) -> R, R: Future<Output: Output>, $($input: Input),*> Signature<($($input,)*)> for F {
            fn describe(operation: &mut Operation) {
                $($input::describe(operation);)*
                <R::Output as Output>::describe(operation);
            }
        }
    };
}

signature!(A);
signature!(A, B);
signature!(A, B, C);
signature!(A, B, C, D);

impl Api {
    pub(crate) fn new(app: &App) -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|it| it.definitions_path = "/components/schemas".into());
        Self {
            app: app.clone(),
            router: Router::new(),
            paths: json!({}),
            schemas: settings.into_generator(),
            section: ("", ""),
        }
    }

    /// The routes that follow have this tag, and their paths start from `prefix`.
    pub(crate) fn section(&mut self, tag: &'static str, prefix: &'static str) -> &mut Self {
        self.section = (tag, prefix);
        self
    }

    /// `route` is a method and a path, such as `GET /jobs`.
    pub(crate) fn route<H: Handler<T, App> + Signature<I>, T: 'static, I>(
        &mut self,
        route: &str,
        access: Access,
        handler: H,
        summary: &str,
    ) -> &mut Self {
        let ((tag, prefix), (method, path)) =
            (self.section, route.split_once(' ').unwrap_or((route, "")));
        let path = format!("{BASE}{prefix}{path}");
        // The handler's module and name, as in `jobs_fire`.
        let id = std::any::type_name::<H>()
            .split("::api::")
            .last()
            .unwrap_or_default()
            .replace("::", "_");
        let role =
            if let Access::Role(role) = access { role.to_string() } else { "operator".into() };
        let json = json!({ "operationId": id, "tags": [tag], "summary": summary, "x-role": role, "parameters": [] });
        let mut operation = Operation { json, schemas: &mut self.schemas };
        for name in path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
            operation.parameter("path", name, json!({ "type": "string", "minLength": 1 }));
        }
        <H as Signature<I>>::describe(&mut operation);
        self.paths[&path][method.to_lowercase()] = operation.json;

        let filter =
            method.parse::<Method>().ok().and_then(|method| MethodFilter::try_from(method).ok());
        let guarded = on(filter.expect("a method"), handler)
            .route_layer(middleware::from_fn_with_state((self.app.clone(), access), guard));
        self.router = std::mem::take(&mut self.router).route(&path, guarded);
        self
    }

    /// With the document, which anyone may read.
    pub(crate) fn finish(mut self) -> Router<App> {
        let mut schemas = Value::from(self.schemas.take_definitions(true));
        refine_text(&mut schemas);
        let document = json!({
            "openapi": "3.1.0",
            "info": {
                "title": "tickcell",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "An operation's x-role is the least that a token needs for it: view, operate, admin or operator.",
            },
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": {
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
                "schemas": schemas,
            },
        });
        let document = Bytes::from(document.to_string());
        let answer = async move || ([(header::CONTENT_TYPE, "application/json")], document);
        self.router.route(&format!("{BASE}/openapi.json"), get(answer))
    }
}

/// The types that are written as text describe themselves only in words, which no program reads.
fn refine_text(schemas: &mut Value) {
    schemas["Timestamp"]["format"] = "date-time".into();
    schemas["CodeHash"]["pattern"] = "^[0-9a-fA-F]{64}$".into();
    for name in ["Name", "Key"] {
        schemas[name]["minLength"] = 1.into();
    }
    for schema in schemas.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
        let example = schema["description"]
            .as_str()
            .and_then(|words| words.split_once("such as \"")?.1.strip_suffix('"'));
        if let Some(example) = example {
            schema["examples"] = json!([example]);
        }
    }
}

impl Operation<'_> {
    pub(crate) fn schema<T: JsonSchema>(&mut self) -> Value {
        self.schemas.subschema_for::<T>().into()
    }

    pub(crate) fn inline_schema<T: JsonSchema>(&mut self) -> Value {
        T::json_schema(self.schemas).into()
    }

    pub(crate) fn parameter(&mut self, place: &str, name: &str, schema: Value) {
        let parameter =
            json!({ "in": place, "name": name, "required": place == "path", "schema": schema });
        self.json["parameters"]
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.push(parameter.clone()));
    }

    /// A parameter for each field. A query leaves one out, where JSON would have `null`.
    pub(crate) fn query<T: JsonSchema>(&mut self) {
        let Value::Object(fields) = self.inline_schema::<T>()["properties"].take() else { return };
        for (name, field) in fields {
            let mut schema = field.pointer("/anyOf/0").unwrap_or(&field).clone();
            if let Some(kind) = schema.pointer("/type/0").cloned() {
                schema["type"] = kind;
            }
            schema
                .as_object_mut()
                .into_iter()
                .for_each(|schema| schema.retain(|_, value| !value.is_null()));
            self.parameter("query", &name, schema);
        }
    }

    pub(crate) fn body(&mut self, media_type: &str, schema: Value, is_required: bool) {
        self.json["requestBody"] =
            json!({ "required": is_required, "content": { media_type: { "schema": schema } } });
    }

    pub(crate) fn answer(&mut self, status: StatusCode, content: Option<(&str, Value)>) {
        self.response(status.as_str(), status.canonical_reason().unwrap_or_default(), content);
    }

    pub(crate) fn answer_json<T: JsonSchema>(&mut self, status: StatusCode) {
        let schema = self.schema::<T>();
        self.answer(status, Some(("application/json", schema)));
    }

    fn response(&mut self, status: &str, description: &str, content: Option<(&str, Value)>) {
        let response = &mut self.json["responses"][status];
        response["description"] = description.into();
        if let Some((media_type, schema)) = content {
            response["content"][media_type]["schema"] = schema;
        }
    }
}

impl<T: JsonSchema> Output for Json<T> {
    fn describe(operation: &mut Operation) {
        operation.answer_json::<T>(StatusCode::OK);
    }
}

impl Output for NoContent {
    fn describe(operation: &mut Operation) {
        operation.answer(StatusCode::NO_CONTENT, None);
    }
}

impl<T: Output> Output for Result<T, HttpError> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
        let problem = Some((problem::MEDIA_TYPE, operation.schema::<ProblemDocument>()));
        operation.response("4XX", "It was refused, and changed nothing", problem.clone());
        operation.response(
            "503",
            "The store is away, so it is unknown whether it took effect",
            problem,
        );
    }
}
