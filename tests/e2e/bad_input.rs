use crate::rig::{Folder, probe};

#[test]
fn a_wrong_config_is_refused_with_its_line_and_a_remedy() {
    let folder = Folder::new();
    for (config, expected) in [
        ("\nlisen = 'x'", "c.toml:2: lisen: unknown key \"lisen\"; did you mean \"listen\"?"),
        (
            "listen = '7420'",
            "c.toml:1: listen: \"7420\" is not an address; write a host and a port",
        ),
        ("store = 'rdb'", "c.toml:1: store: unknown value \"rdb\"; did you mean \"redb\"?"),
        (
            "[[plugin]]\nuse = 'job-initialiser'",
            "c.toml:2: plugin.use: no plugin is named \"job-initialiser\"; did you",
        ),
        (
            "[[plugin]]\nuse = 'job-initializer'\nfile = []",
            "c.toml:3: plugin.file: unknown key \"file\"; did you",
        ),
    ] {
        folder.write("c.toml", config);
        for command in ["serve --listen 127.0.0.1:0 --config c.toml", "check c.toml"] {
            let error = folder.error(command);
            assert!(error.contains(expected), "{error}");
        }
    }
    assert!(!folder.path("tickcell-data").exists());
}

#[test]
fn a_wrong_manifest_or_module_applies_nothing() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.write("text.wasm", "(module)");
    folder.write(
        "foreign.wasm",
        wat::parse_str("(module (import \"env\" \"launch\" (func)))").unwrap(),
    );
    for (lines, expected) in [
        ("module = 'gone.wasm'", "7: job \"bad\": module: gone.wasm: cannot be read"),
        ("module = 'text.wasm'", "7: job \"bad\": module: text.wasm: this is Wasm's text format"),
        (
            "module = 'foreign.wasm'",
            "7: job \"bad\": module: foreign.wasm: it imports what tickcell does not provide: env.launch",
        ),
        (
            "module = 'prob'",
            "7: job \"bad\": module: no uploaded module is named \"prob\"; did you mean \"probe\"?",
        ),
        (
            "module = 'probe'\n[[job.trigger]]\ncron = '0 0 * * * FUN'",
            "9: job \"bad\": trigger.cron: the day-of-week field",
        ),
    ] {
        folder.write("jobs.toml", probe("good", "") + &format!("[[job]]\nname = 'bad'\n{lines}"));
        let error = folder.error("apply jobs.toml");
        assert!(error.contains(&format!("jobs.toml:{expected}")), "{error}");
    }
    assert_eq!(folder.json("status")["jobs"], 0);
}

#[test]
fn a_manifest_reads_the_same_however_an_editor_saved_it() {
    let folder = Folder::new();
    let clean = probe("报表", "trigger = [{ cron = '0 0 9 ? * mon', zone = 'asia/shanghai' }]");
    let next = |bytes: &[u8]| {
        folder.write("jobs.toml", bytes);
        folder.run("next --file jobs.toml --after 2027-01-01")
    };
    let expected = next(clean.as_bytes()).stdout;
    assert!(expected.contains("Mon 2027-01-04 09:00:00 +08:00"), "{expected}");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(next(windows.as_bytes()).stdout, expected);
    assert_eq!(
        next(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).stdout,
        expected
    );
    assert!(next(b"[[job]]\nname = 'caf\xe9'").stderr.contains("jobs.toml:2: this is not UTF-8"));
}

#[test]
fn a_second_server_on_the_same_folder_is_refused_and_the_first_goes_on() {
    let folder = Folder::new();
    let server = folder.serve("");
    let error =
        folder.error(&format!("serve --listen {}", server.url.trim_start_matches("http://")));
    assert!(
        error.contains("the data folder tickcell-data is in use by another tickcell"),
        "{error}"
    );
    folder.text("status");
}

#[test]
fn wrong_usage_is_exit_code_2() {
    let folder = Folder::new();
    for line in ["", "job", "next", "run list --state done", "exec counter.wasm --data count"] {
        assert_eq!(folder.run(line).code, 2, "{line}");
    }
}
