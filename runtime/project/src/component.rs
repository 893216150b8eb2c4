//! Making a component of a core module, for the toolchains that stop short of that.

use std::path::Path;

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

const WORLD: &str = "job-with-http";

/// A component and a plain WASI command are left as they are.
pub(crate) fn wrap_if_needed(mut code: Vec<u8>, wit: &Path) -> Result<Vec<u8>> {
    if !Parser::is_core_wasm(&code) || !exports_a_handler(&code) {
        return Ok(code);
    }
    let mut wrap = || {
        let mut resolve = Resolve::default();
        let (package, _) = resolve.push_dir(wit)?;
        let world = resolve.select_world(&[package], Some(WORLD))?;
        embed_component_metadata(&mut code, &resolve, world, StringEncoding::UTF8)?;
        ComponentEncoder::default()
            .module(&code)?
            .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
            .validate(true)
            .encode()
    };
    wrap().context("the module cannot be made a component")
}

fn exports_a_handler(module: &[u8]) -> bool {
    Parser::new(0).parse_all(module).flatten().any(|payload| {
        let Payload::ExportSection(exports) = payload else { return false };
        exports.into_iter().flatten().any(|export| export.name.starts_with("tickcell:job/handler"))
    })
}
