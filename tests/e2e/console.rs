//! The console's guards, over plain HTTP. `tests/console` has what needs a browser.

use std::{
    io::{BufRead, BufReader},
    process::Command,
};

use reqwest::{Response, header, redirect::Policy};
use rustix::pty::{self, OpenptFlags};

use crate::rig::{Folder, Server, finish, http, in_repository, probe};

/// What a browser keeps.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub(crate) url: String,
    pub(crate) cookie: String,
    pub(crate) csrf: String,
}

impl Visitor {
    fn new(server: &Server) -> Self {
        Self { url: server.url.clone(), cookie: String::new(), csrf: String::new() }
    }

    pub(crate) async fn signed_in(server: &Server, token: &str) -> Self {
        let mut visitor = Self::new(server);
        visitor.keep(&visitor.send("POST /sign-in", &format!("token={token}")).await);
        let home = visitor.send("GET /", "").await;
        let page =
            visitor.send(&format!("GET {}", location(&home)), "").await.text().await.unwrap();
        visitor.csrf = page.split("name=\"csrf\" value=\"").nth(1).unwrap()[..64].into();
        visitor
    }

    fn keep(&mut self, response: &Response) {
        self.cookie = response.headers()[header::SET_COOKIE]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap()
            .into();
    }

    pub(crate) fn request(&self, route: &str, fields: &str) -> reqwest::RequestBuilder {
        drop(http());
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
        let (method, path) = route.split_once(' ').unwrap();
        let request =
            client.build().unwrap().request(method.parse().unwrap(), format!("{}{path}", self.url));
        request.header(header::COOKIE, &self.cookie).body(format!("csrf={}&{fields}", self.csrf))
    }

    pub(crate) async fn send(&self, route: &str, fields: &str) -> Response {
        self.request(route, fields).send().await.unwrap()
    }

    pub(crate) async fn is_in(&self) -> bool {
        location(&self.send("GET /", "").await).starts_with("/t/")
    }
}

fn location(response: &Response) -> &str {
    response.headers().get(header::LOCATION).map_or("", |url| url.to_str().unwrap())
}

/// Each page and deed of the tenant `acme`, with the role that it needs. They come from the source,
/// so that a new one cannot escape.
fn routes() -> Vec<(String, String)> {
    let mut routes = Vec::new();
    for file in in_repository("runtime/server/src/console").read_dir().unwrap() {
        let source = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for call in source.split(".add(\"").skip(1) {
            let [path, role, handlers] =
                call.lines().next().unwrap().splitn(3, ", ").collect::<Vec<_>>()[..]
            else {
                panic!("{call}")
            };
            let path = path
                .trim_end_matches('"')
                .replace("{group}", "DEFAULT")
                .replace("{name}", "a")
                .replace("{id}", "1");
            let handlers = handlers.split(".add").next().unwrap();
            let methods =
                ["get", "post"].into_iter().filter(|it| handlers.contains(&format!("{it}(")));
            routes.extend(
                methods.map(|method| {
                    (format!("{} /t/acme{path}", method.to_uppercase()), role.into())
                }),
            );
        }
    }
    assert!(routes.len() > 60, "{routes:?}");
    routes
}

#[tokio::test]
async fn no_page_or_deed_opens_to_a_stranger_another_tenant_a_lesser_role_or_another_site() {
    const ROLES: [&str; 4] = ["VIEW", "OPERATE", "ADMIN", "OPERATOR"];
    let folder = Folder::new();
    let server = folder.serve("");
    let other =
        Visitor::signed_in(&server, &folder.tenant("other --quota requests_per_second=10000"))
            .await;
    folder.tenant("acme --quota requests_per_second=10000");
    folder.write(
        "jobs.toml",
        probe("a", "trigger = [{ cron = '@yearly' }]") + "[[calendar]]\nname = 'a'",
    );
    folder.text("apply jobs.toml --tenant acme");
    let mut visitors = Vec::new();
    for role in ["view", "operate", "admin"] {
        visitors.push(
            Visitor::signed_in(&server, &folder.token(&format!("--tenant acme --role {role}")))
                .await,
        );
    }
    let operator = Visitor::signed_in(&server, &folder.operator_token()).await;
    let forger = Visitor {
        csrf: other.csrf.clone(),
        cookie: operator.cookie.clone(),
        ..Visitor::new(&server)
    };
    let before = folder.json("audit --tenant acme");

    for (route, role) in routes() {
        assert!(
            location(&Visitor::new(&server).send(&route, "").await).starts_with("/sign-in"),
            "{route}"
        );
        assert_eq!(other.send(&route, "").await.status(), 404, "{route}");
        for lesser in &visitors[..ROLES.iter().position(|known| *known == role).unwrap()] {
            assert_eq!(lesser.send(&route, "").await.status(), 403, "{route}");
        }
        if route.starts_with("POST") {
            assert_ne!(role, "VIEW", "{route}");
            assert_eq!(forger.send(&route, "").await.status(), 403, "{route}");
            for header in [("Sec-Fetch-Site", "same-site"), ("Origin", "http://127.0.0.1:1")] {
                let request = operator.request(&route, "").header(header.0, header.1);
                assert_eq!(request.send().await.unwrap().status(), 403, "{route}");
            }
        }
    }
    for route in ["GET /tenants", "POST /tenants/new", "POST /scheduler/standby"] {
        assert_eq!(visitors[2].send(route, "name=new").await.status(), 403, "{route}");
    }
    assert_eq!(folder.json("audit --tenant acme"), before);
    assert_eq!(visitors[1].send("POST /t/acme/jobs/DEFAULT/a/pause", "").await.status(), 303);
    assert_eq!(visitors[2].send("GET /api/v1/whoami", "").await.status(), 401);
}

#[tokio::test]
async fn a_session_outlasts_a_restart_and_ends_with_its_token_or_by_signing_out() {
    let folder = Folder::new();
    let server = folder.serve("");
    let token = folder.tenant("acme");
    let (first, second) =
        (Visitor::signed_in(&server, &token).await, Visitor::signed_in(&server, &token).await);
    assert!(!first.cookie.contains(&token[20..40]));
    drop(server);

    let server = folder.serve("");
    let [first, second] =
        [first, second].map(|visitor| Visitor { url: server.url.clone(), ..visitor });
    first.send("POST /sign-out", "").await;
    assert!(!first.is_in().await && second.is_in().await);
    let id = folder.json("token list --tenant acme")[0]["id"].take();
    folder.text(&format!("token revoke {} --tenant acme", id.as_str().unwrap()));
    assert!(!second.is_in().await);
}

#[tokio::test]
async fn signing_in_sets_a_safe_cookie_and_leads_only_to_this_site() {
    let folder = Folder::new();
    let server = folder.serve("");
    let (visitor, token) = (Visitor::new(&server), format!("token={}", folder.operator_token()));
    for (next, url) in
        [("/t/default/jobs", "/t/default/jobs"), ("//example.com", "/"), ("/%5Cexample.com", "/")]
    {
        assert_eq!(
            location(&visitor.send(&format!("POST /sign-in?next={next}"), &token).await),
            url
        );
    }

    let proxied = visitor.request("POST /sign-in", &token).header("Sec-Fetch-Site", "same-origin");
    let response = proxied.header("Origin", "https://jobs.example.com").send().await.unwrap();
    let header = |name| response.headers()[name].to_str().unwrap();
    assert!(
        header("set-cookie").starts_with("__Host-")
            && header("set-cookie").ends_with("HttpOnly; SameSite=Lax; Secure; Path=/")
    );
    assert!(header("content-security-policy").starts_with("default-src 'none'"));
    assert!(!header("content-security-policy").contains("unsafe"));

    let foreign = visitor.request("POST /sign-in", &token).header("Sec-Fetch-Site", "cross-site");
    assert_eq!(foreign.send().await.unwrap().status(), 403);
    assert_eq!(visitor.send("POST /sign-in", "token=wrong").await.status(), 403);
}

#[tokio::test]
async fn a_link_is_printed_only_to_a_terminal_and_works_once() {
    let folder = Folder::new();
    drop(folder.serve(""));
    assert!(!folder.server_log().contains("code="));

    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&terminal).and(pty::unlockpt(&terminal)).unwrap();
    let name = pty::ptsname(&terminal, []).unwrap().into_string().unwrap();
    let screen = std::fs::File::options().write(true).open(name).unwrap();
    let _server = Server::around(
        folder.command("serve --listen 127.0.0.1:0").stderr(screen).spawn().unwrap(),
    );
    let mut lines = BufReader::new(std::fs::File::from(terminal)).lines().map(Result::unwrap);
    let link = lines.find(|line| line.starts_with("http")).unwrap();

    let (url, path) = link.trim().split_at(link.find("/sign-in").unwrap());
    let mut visitor = Visitor { url: url.into(), cookie: String::new(), csrf: String::new() };
    visitor.keep(&visitor.send(&format!("GET {path}"), "").await);
    assert!(visitor.is_in().await);
    assert_eq!(visitor.send(&format!("GET {path}"), "").await.status(), 403);
}

#[test]
#[ignore = "needs Chromium, and Node.js with the packages of tests/console"]
fn it_all_works_in_a_browser() {
    let mut node = Command::new("node");
    node.args(["--test", "--test-concurrency=1"]).current_dir(in_repository("tests/console"));
    let finished = finish(node.env("TICKCELL", env!("CARGO_BIN_EXE_tickcell")));
    assert!(
        finished.code == 0 && !finished.stdout.contains("# pass 0"),
        "{}{}",
        finished.stdout,
        finished.stderr
    );
}
