//! Every manifest and config in the docs is one that tickcell takes.

use std::fs;

use crate::rig::{Folder, in_repository};

/// What a reader would have beside a snippet that names it.
fn furnish(folder: &Folder, snippet: &str) {
    let made = rcgen::generate_simple_self_signed(["jobs.example.com".into()]).unwrap();
    folder.write("fullchain.pem", made.cert.pem());
    folder.write("privkey.pem", made.signing_key.serialize_pem());
    folder.write("jobs.toml", "");
    folder.write("smtp.password", "hush");
    let is_a_config = snippet.contains("[[plugin]]");
    let guest = if is_a_config { "examples/veto/breaker.wasm" } else { "tests/guests/probe.wasm" };
    for name in snippet.split('"').filter(|text| text.ends_with(".wasm")) {
        fs::copy(in_repository(guest), folder.path(name)).unwrap();
    }
}

#[test]
fn each_toml_snippet_passes_check() {
    let (mut checked, mut faults) = (0, Vec::new());
    let pages = ["docs", "docs/languages"].map(|it| in_repository(it).read_dir().unwrap());
    let pages = pages.into_iter().flatten().map(|entry| entry.unwrap().path());
    for page in pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
        for rest in fs::read_to_string(&page).unwrap().split("```toml\n").skip(1) {
            let (folder, snippet) = (Folder::new(), rest.split("```").next().unwrap());
            furnish(&folder, snippet);
            folder.write("snippet.toml", snippet);
            let finished = folder.run("check snippet.toml");
            faults.extend((finished.code != 0).then(|| format!("{page:?}: {}", finished.stderr)));
            checked += 1;
        }
    }
    assert!(checked > 10 && faults.is_empty(), "{}", faults.join("\n"));
}
