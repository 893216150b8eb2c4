//! The connection to PostgreSQL is as safe as its URL says.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tickcell_store::Store;
use tickcell_testbed::Postgres;

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new([]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Whether the connections are encrypted, or why there is none.
fn connect(server: &Postgres, host: &str, options: &str) -> Result<bool, String> {
    let url = server.url().replace("sslmode=disable", options).replace("127.0.0.1", host);
    let _store = Store::postgres(&url).map_err(|error| error.to_string())?;
    let newest = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
        WHERE application_name LIKE 'tickcell%' ORDER BY backend_start DESC LIMIT 1";
    Ok(server.query(newest).unwrap() == "t")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_sslmode_does_what_it_does_in_libpq() {
    let (server, folder) = (Postgres::start().unwrap(), tempfile::tempdir().unwrap());
    assert_eq!(connect(&server, "127.0.0.1", ""), Ok(false));
    assert!(connect(&server, "127.0.0.1", "sslmode=require").unwrap_err().contains("support TLS"));

    let (right, key) = (authority(), KeyPair::generate().unwrap());
    let own =
        CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &right).unwrap();
    server.use_tls(&own.pem(), &key.serialize_pem()).unwrap();
    let roots = [("right", right.pem()), ("wrong", authority().pem()), ("own", own.pem())];
    let [right, wrong, own] = roots.map(|(name, pem)| {
        fs::write(folder.path().join(name), pem).unwrap();
        format!("sslrootcert={}", folder.path().join(name).display())
    });
    for (host, options, expected) in [
        ("127.0.0.1", "".into(), Ok(true)),
        ("127.0.0.1", "sslmode=disable".into(), Ok(false)),
        ("127.0.0.1", "sslmode=require&channel_binding=require".into(), Ok(true)),
        ("127.0.0.1", format!("sslmode=require&{wrong}"), Err("certificate")),
        ("localhost", format!("sslmode=verify-ca&{right}"), Ok(true)),
        ("localhost", format!("sslmode=verify-ca&{wrong}"), Err("certificate")),
        ("127.0.0.1", format!("sslmode=verify-full&{right}"), Ok(true)),
        ("127.0.0.1", format!("sslmode=verify-full&{own}"), Ok(true)),
        ("localhost", format!("sslmode=verify-full&{right}"), Err("not valid for name")),
        ("127.0.0.1", "sslmode=verify-full".into(), Err("certificate")),
        ("127.0.0.1", "sslmode=verify-ca".into(), Err("needs sslrootcert")),
        ("127.0.0.1", "sslmode=yes".into(), Err("not \"yes\"")),
    ] {
        match (connect(&server, host, &options), expected) {
            (Err(error), Err(part)) => assert!(error.contains(part), "{options}: {error}"),
            (got, expected) => assert_eq!(got, expected.map_err(String::from), "{options}"),
        }
    }
}

#[test]
fn no_error_repeats_the_password() {
    for url in [
        "postgres://u:hunter2@127.0.0.1:x/d",
        "postgres://u:hunter2@%2Fnowhere/d",
        "postgres://u:hunter2@h/d?no=1",
        "mysql://u:hunter2@h/d",
    ] {
        let error = Store::postgres(url).err().unwrap().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}
