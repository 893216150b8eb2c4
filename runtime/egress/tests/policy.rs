//! Where a request may go. The network here is a fake, so nothing is dialled.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::{io, net::SocketAddr, sync::Arc};

use bytes::Bytes;
use http::{Request, request::Builder};
use http_body_util::Empty;
use parking_lot::Mutex;
use tickcell_egress::{Budget, Egress, Network, Policy, Stream, is_public};
use tickcell_model::{HttpRule, IpNet, Name, TenantDef, TenantSettings, Timestamp};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// Every name has these addresses, and every server redirects. With none, a lookup never ends.
#[derive(Default)]
struct Fake {
    addresses: &'static str,
    seen: Arc<Mutex<Vec<String>>>,
}

#[async_trait::async_trait]
impl Network for Fake {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        self.seen.lock().push(format!("resolve {host}"));
        if self.addresses.is_empty() {
            std::future::pending::<()>().await;
        }
        Ok(self.addresses.split(' ').map(|ip| SocketAddr::new(ip.parse().unwrap(), port)).collect())
    }

    async fn connect(&self, address: SocketAddr) -> io::Result<Box<dyn Stream>> {
        self.seen.lock().push(format!("connect {address}"));
        let ((near, far), seen) = (tokio::io::duplex(1024), self.seen.clone());
        tokio::spawn(async move {
            let mut lines = BufReader::new(far).lines();
            while let Some(line) = lines.next_line().await.unwrap().filter(|it| !it.is_empty()) {
                seen.lock().push(line);
            }
            let answer = b"HTTP/1.1 302 Found\r\nlocation: http://b.test/\r\n\r\n";
            lines.get_mut().write_all(answer).await.unwrap();
        });
        Ok(Box::new(near))
    }
}

struct Rig {
    network: Arc<Fake>,
    job: Vec<HttpRule>,
    tenant: TenantSettings,
    budget: Arc<Budget>,
}

impl Rig {
    /// Both lists allow everything.
    fn new(addresses: &'static str) -> Self {
        Self {
            network: Arc::new(Fake { addresses, ..Fake::default() }),
            job: vec![HttpRule::Any],
            tenant: TenantDef::new(Name::DEFAULT_TENANT, Timestamp::MIN).settings,
            budget: Arc::default(),
        }
    }

    /// The status, or the failure.
    async fn send(&self, request: Builder) -> String {
        let policy = Policy { job: &self.job, tenant: &self.tenant, within: &[] };
        let request = request.body(Empty::<Bytes>::new()).unwrap();
        match Egress::over(self.network.clone()).send(request, policy, &self.budget).await {
            Ok((response, _)) => response.status().to_string(),
            Err(failure) => failure.to_string(),
        }
    }

    fn seen(&self) -> Vec<String> {
        self.network.seen.lock().clone()
    }
}

#[test]
fn only_addresses_of_the_public_internet_are_public() {
    let public = "1.1.1.1 9.255.255.255 100.128.0.0 172.32.0.0 223.255.255.255 ::ffff:8.8.8.8 \
        2606:4700::1111";
    let other = "0.0.0.0 10.0.0.1 100.100.100.200 127.0.0.2 168.63.129.16 169.254.169.254 \
        172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 \
        ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::a00:1 2001::1 2002:a00:1:: fd00:ec2::254 fe80::1 ff02::1";
    for (addresses, expected) in [(public, true), (other, false)] {
        for address in addresses.split(' ') {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[tokio::test]
async fn a_request_that_either_list_lacks_is_denied_before_its_name_is_resolved() {
    for (job, tenant, expected) in [
        ("http://b.test", "*", "the job's allow_http does not list it; add \"http://a.test\""),
        ("*", "https://a.test", "the tenant's allow_http does not list it; have the operator"),
        ("http://a.test:81", "http://*.a.test", "neither the job's allow_http nor the tenant's"),
    ] {
        let mut rig = Rig::new("1.1.1.1");
        rig.job = vec![job.parse().unwrap()];
        rig.tenant.allow_http = vec![tenant.parse().unwrap()];
        let failure = rig.send(Request::get("http://a.test/")).await;
        assert!(failure.contains(expected) && rig.seen().is_empty(), "{failure}");
    }
}

#[tokio::test]
async fn a_tunnel_and_a_url_that_hides_its_host_are_denied() {
    let rig = Rig::new("1.1.1.1");
    for request in [
        Request::connect("http://a.test/"),
        Request::get("http://a.test@b.test/"),
        Request::get("ftp://a.test/"),
        Request::get("/path"),
    ] {
        assert!(rig.send(request).await.starts_with("was denied") && rig.seen().is_empty());
    }
}

#[tokio::test]
async fn a_name_is_resolved_once_and_only_an_address_that_passed_is_connected_to() {
    for (addresses, granted, connected) in [
        ("10.0.0.1 ::1 1.1.1.1", None, Some("connect 1.1.1.1:80")),
        ("10.0.0.1 ::ffff:10.0.0.1", None, None),
        ("10.0.0.1 10.1.0.1", Some("10.1.0.0/16"), Some("connect 10.1.0.1:80")),
        ("10.0.0.1", Some("10.1.0.0/16"), None),
    ] {
        let mut rig = Rig::new(addresses);
        rig.tenant.allow_networks.extend(granted.map(|net| net.parse::<IpNet>().unwrap()));
        let answer = rig.send(Request::get("http://a.test/")).await;
        assert_eq!(rig.seen().get(1).map(String::as_str), connected);
        assert_eq!(answer.contains("allow_networks"), connected.is_none());
        assert!(!answer.contains("10."), "{answer}");
    }
}

#[tokio::test]
async fn the_host_header_is_the_urls_and_no_redirect_is_followed() {
    let rig = Rig::new("1.1.1.1");
    let request = Request::get("http://a.test:81?q").header("host", "b.test");
    assert_eq!(rig.send(request).await, "302 Found");
    assert_eq!(
        rig.seen(),
        ["resolve a.test", "connect 1.1.1.1:81", "GET /?q HTTP/1.1", "host: a.test:81"]
    );
    assert!(rig.budget.bytes() > 50);
}

#[tokio::test]
async fn a_runs_requests_are_counted_even_when_they_are_denied() {
    let rig = Rig::new("1.1.1.1");
    for _ in 0..10_000 {
        rig.send(Request::get("/")).await;
    }
    assert!(rig.send(Request::get("http://a.test/")).await.contains("limited to 10000 requests"));
}

#[tokio::test]
async fn lookups_that_were_given_up_still_count_against_their_tenant() {
    let rig = Rig::new("");
    for _ in 0..20 {
        tokio::select! {
            biased;
            answer = rig.send(Request::get("http://a.test/")) => panic!("{answer}"),
            () = tokio::task::yield_now() => {}
        }
    }
    assert_eq!(rig.seen().len(), 8);
}
