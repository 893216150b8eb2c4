//! Telling what a binary that cannot run was built for, from the names that it imports and exports.

use wasmparser::{Parser, Payload};

/// The first that fits is the answer: a part of a name, and what the binary then is. An export's
/// name begins with a dot here.
const SIGNS: [(&str, &str); 12] = [
    (".wasi:http/incoming-handler", HTTP_HANDLER),
    (".wasi:http/handler", HTTP_HANDLER),
    (
        "wbindgen",
        "this was built with wasm-bindgen, for a browser; build it with `cargo build --target wasm32-wasip2`, without that crate",
    ),
    (
        "gojs.",
        "this is Go that was built for a browser; build it with GOOS=wasip1 in place of GOOS=js",
    ),
    (
        "emscripten",
        "this was built with Emscripten, for a browser; build it with `clang --target=wasm32-wasi`, or with -sSTANDALONE_WASM",
    ),
    ("teavm", "this is Java that was built for a browser; build it for TeaVM's WASI target"),
    (
        "env.abort",
        "this is AssemblyScript that was built for a JavaScript host; build it with the config of @assemblyscript/wasi-shim",
    ),
    (
        "wasi_unstable.",
        "this was built for a WASI from before preview 1; build it with a newer toolchain",
    ),
    (
        "wasi.thread-spawn",
        "this was built for WASI with threads, which a job does not have; build it for a target without them",
    ),
    (
        "tickcell:job/handler@0.1.0#",
        "this is a job's core module, and not yet a component; run `tickcell build`, or `wasm-tools component new` with the reactor adapter",
    ),
    (
        "@0.3.",
        "this was built for WASI 0.3, and tickcell has 0.2 and preview 1; build it for one of those, as with --target wasm32-wasip2",
    ),
    (
        "._initialize",
        "this is a library, with no main; build it as a WASI command, or start from `tickcell new`",
    ),
];

const HTTP_HANDLER: &str = "this is an HTTP handler, which answers requests, and nothing sends a job any; \
    build it as a WASI command, or start from `tickcell new`";

/// It only reads, once, so it is safe on any input.
pub(crate) fn diagnose(code: &[u8]) -> Option<&'static str> {
    let (mut best, mut depth) = (SIGNS.len(), 0usize);
    let mut see = |name: &str| {
        best = SIGNS[..best].iter().position(|(sign, _)| name.contains(sign)).unwrap_or(best)
    };
    for payload in Parser::new(0).parse_all(code).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            // What is inside a component is its own business.
            _ if depth > 1 => {}
            Payload::ImportSection(imports) => {
                imports
                    .into_imports()
                    .map_while(Result::ok)
                    .for_each(|it| see(&format!("{}.{}", it.module, it.name)));
            }
            Payload::ExportSection(exports) => {
                exports
                    .into_iter()
                    .map_while(Result::ok)
                    .for_each(|it| see(&format!(".{}", it.name)));
            }
            Payload::ComponentImportSection(imports) => {
                imports.into_iter().map_while(Result::ok).for_each(|it| see(it.name.name))
            }
            Payload::ComponentExportSection(exports) => exports
                .into_iter()
                .map_while(Result::ok)
                .for_each(|it| see(&format!(".{}", it.name.name))),
            _ => {}
        }
    }
    SIGNS.get(best).map(|(_, what)| *what)
}
