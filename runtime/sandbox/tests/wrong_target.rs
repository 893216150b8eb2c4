use tickcell_sandbox::{Keep, Sandbox, Setup};

#[test]
fn a_module_for_another_target_is_told_what_it_is_and_how_to_rebuild_it() {
    let sandbox = Sandbox::new(Setup::new(1)).unwrap();
    let imports = |module, name| format!(r#"(module (import "{module}" "{name}" (func)))"#);
    let exports = |name| format!(r#"(module (func (export "{name}")))"#);
    let serves = |name| format!(r#"(component (instance $i) (export "{name}" (instance $i)))"#);
    for (text, what, remedy) in [
        (imports("__wbindgen_placeholder__", "__wbindgen_throw"), "browser", "wasm32-wasip2"),
        (imports("gojs", "runtime.wasmExit"), "browser", "GOOS=wasip1"),
        (imports("env", "emscripten_resize_heap"), "Emscripten", "wasm32-wasi"),
        (imports("env", "abort"), "AssemblyScript", "wasi-shim"),
        (imports("wasi_unstable", "fd_write"), "before preview 1", "newer"),
        (imports("wasi", "thread-spawn"), "threads", "without"),
        (exports("tickcell:job/handler@0.1.0#run"), "core module", "tickcell build"),
        (exports("_initialize"), "library", "WASI command"),
        (serves("wasi:http/incoming-handler@0.2.0"), "HTTP handler", "tickcell new"),
        (serves("wasi:cli/run@0.3.0"), "WASI 0.3", "wasm32-wasip2"),
    ] {
        let error =
            sandbox.load(&wat::parse_str(&text).unwrap(), Keep::No).err().unwrap().to_string();
        assert!(error.contains(what) && error.contains(remedy), "{text}: {error}");
    }
}
