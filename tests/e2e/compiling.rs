use std::fs;

use crate::rig::Folder;

fn serve_with(folder: &Folder, compile: &str) -> crate::rig::Server {
    folder.write("tickcell.toml", format!("[compile]\n{compile}"));
    folder.write("tiny.wasm", wat::parse_str("(module (func (export \"_start\")))").unwrap());
    folder.serve("")
}

#[test]
fn a_module_that_takes_too_much_memory_to_compile_is_refused_and_a_modest_one_is_not() {
    let folder = Folder::new();
    // The compiler has a few threads for each processor, and their stacks count.
    let mib = 96 + 8 * std::thread::available_parallelism().unwrap().get();
    let _server = serve_with(&folder, &format!("memory = '{mib}MiB'"));
    // Each call is two bytes, and makes a thousand values.
    let (values, calls) = ("i64 ".repeat(1000), "call 0 call 1 ".repeat(100_000));
    let swelling = format!(
        "(module (import \"a\" \"b\" (func (result {values})))
            (import \"a\" \"c\" (func (param {values}))) (func {calls}))"
    );
    folder.write("swelling.wasm", wat::parse_str(swelling).unwrap());
    let error = folder.error("module upload swelling.wasm");
    assert!(
        error.contains("of memory; make it smaller, or have the operator raise compile.memory"),
        "{error}"
    );
    folder.text("module upload command-p1.wasm");
}

#[test]
fn a_module_that_takes_too_long_to_compile_is_refused() {
    let folder = Folder::new();
    let _server = serve_with(&folder, "timeout = '1ms'");
    let error = folder.error("module upload probe.wasm");
    assert!(error.contains("more than 1ms") && error.contains("raise compile.timeout"), "{error}");
    assert_eq!(folder.json("module list"), serde_json::json!([]));
}

#[test]
fn only_whole_binary_wasm_is_taken_and_damaged_native_code_is_made_again() {
    let folder = Folder::new();
    let server = serve_with(&folder, "");
    folder.apply("[[job]]\nname = 'tiny'\nmodule = 'tiny.wasm'");
    let cached = || folder.path("tickcell-data/compiled").read_dir().unwrap();
    let path = cached().next().unwrap().unwrap().path();
    let native = fs::read(&path).unwrap();

    let hostile_name = wat::parse_str(r#"(module (import "\1b[2J" "a" (func)))"#).unwrap();
    for (code, expected) in [
        (&native[..], "native or precompiled code"),
        (&[b"\0asm\x01\0\0\0", &native[..]].concat(), "damaged"),
        (&fs::read(folder.path("probe.wasm")).unwrap()[..50_000], "damaged"),
        (b"\n(module)", "text format"),
        (b"", "not a Wasm binary"),
        (&hostile_name, "does not provide"),
    ] {
        folder.write("bad.wasm", code);
        let error = folder.error("module upload bad.wasm");
        assert!(error.contains(expected) && !error.contains('\x1b'), "{error}");
    }
    assert_eq!((folder.json("module list").as_array().unwrap().len(), cached().count()), (1, 1));

    drop(server);
    fs::write(&path, &native[..native.len() / 2]).unwrap();
    let _server = folder.serve("");
    folder.text("job fire tiny --wait");
    assert!(fs::read(&path).unwrap() == native);
}
