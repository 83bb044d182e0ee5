//! The client against servers on loopback, through `uri`.

use std::io::Write;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::RootCertStore;
use rustls::server::WebPkiClientVerifier;
use serde_json::json;

use crate::modules::network::test_server::{self, Server, reply, scratch, serve};
use crate::modules::testing::Scratch;

#[test]
fn credentials_follow_a_redirect_only_within_their_origin() {
    let other = Server::start(|_| reply(401, &["WWW-Authenticate: Basic realm=\"x\""], ""));
    let away = format!("Location: {}", other.url("/"));
    let home = Server::start(move |request| match (request.target(), request.header("authorization")) {
        (_, None) => reply(401, &["WWW-Authenticate: Basic realm=\"x\""], ""),
        ("/", _) => reply(302, &["Location: /next", "Set-Cookie: s=1"], ""),
        _ => reply(307, &[&away], ""),
    });
    for force in [false, true] {
        let url = home.url("/").replace("://", "://me:p%40ss@");
        let headers = json!({"X-Api-Key": "k", "Accept": "a/b", "Once": 1});
        let args = json!({"url": url, "force_basic_auth": force, "headers": headers, "unredirected_headers": "once", "status_code": 401});
        assert_eq!(scratch().succeed("uri", args).fields["redirected"], true);
        let names = ["authorization", "x-api-key", "cookie", "accept", "once"];
        let (at_home, elsewhere) = (home.requests().pop().unwrap(), other.requests());
        assert_eq!(
            names.map(|name| at_home.header(name)),
            [Some("Basic bWU6cEBzcw=="), Some("k"), Some("s=1"), Some("a/b"), None]
        );
        assert_eq!(
            (elsewhere.len(), names.map(|name| elsewhere[0].header(name))),
            (1, [None, None, None, Some("a/b"), None])
        );
    }
}

#[test]
fn a_redirect_is_followed_as_the_policy_and_status_say() {
    let server = Server::start(|request| match &request.target()[1..] {
        "end" => reply(200, &[], format!("{} {}", request.head.split(' ').next().unwrap(), request.body)),
        "loop" => reply(302, &["Location: /loop"], "stopped"),
        "file" => reply(302, &["Location: file:///dev/null"], "stopped"),
        status => reply(status.parse().unwrap(), &["Location: /end"], "stopped"),
    });
    let cases = [
        ("/302", "safe", "stopped"),
        ("/302", "all", "GET "),
        ("/307", "all", "POST x"),
        ("/307", "urllib2", "stopped"),
        ("/loop", "all", "stopped"),
        ("/file", "all", "stopped"),
    ];
    for (path, policy, expected) in cases {
        let args = json!({"url": server.url(path), "method": "POST", "body": "x", "follow_redirects": policy, "return_content": true});
        assert_eq!(scratch().call("uri", args).fields["content"], expected, "{path} {policy}");
    }
}

#[test]
fn the_environment_names_a_proxy() {
    let (proxy, direct) = (Server::start(|_| reply(200, &[], "")), Server::start(|_| reply(200, &[], "")));
    let mut scratch = scratch();
    scratch.environment[0].1 = proxy.url("").replace("://", "://me:p%40ss@");
    scratch.succeed("uri", json!({"url": direct.url("/a")}));
    let request = proxy.requests().remove(0);
    assert_eq!(
        (request.target(), request.header("proxy-authorization")),
        (&*direct.url("/a"), Some("Basic bWU6cEBzcw=="))
    );
    scratch.succeed("uri", json!({"url": direct.url("/a"), "use_proxy": false}));
    scratch.environment[2].1 = "127.0.0.1".into();
    scratch.succeed("uri", json!({"url": direct.url("/a")}));
    assert_eq!((proxy.requests().len(), direct.requests().len()), (0, 2));
}

#[test]
fn a_unix_socket_is_reached_and_gzip_is_unpacked() {
    let scratch = scratch();
    let listener = UnixListener::bind(scratch.path("socket")).unwrap();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(b"caf\xe9").unwrap();
    let answer =
        reply(200, &["Content-Encoding: gzip", "Content-Type: text/plain; charset=latin1"], packed.finish().unwrap());
    std::thread::spawn(move || serve(listener.accept().unwrap().0, &|_| answer.clone(), &std::sync::mpsc::channel().0));
    let args = json!({"url": "http://localhost/", "unix_socket": "socket", "return_content": true});
    assert_eq!(scratch.succeed("uri", args).fields["content"], "café");
    let message = scratch.fail("uri", json!({"url": "http://localhost/", "unix_socket": "none"}));
    assert_eq!(
        message,
        "Status code was -1 and not [200]: Request failed: <urlopen error [Errno 2] No such file or directory>"
    );
}

/// A server with a certificate for `name` that is its own authority, saved as `server.pem`. It asks for `client.pem`.
fn secure_server(scratch: &Scratch, name: &str, last_year: i32) -> Server {
    let mut params = CertificateParams::new([name.into()]).unwrap();
    (params.is_ca, params.not_after) =
        (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(last_year, 1, 1));
    let key = KeyPair::generate().unwrap();
    let (own, client) =
        (params.self_signed(&key).unwrap(), rcgen::generate_simple_self_signed(["client".into()]).unwrap());
    scratch.write("server.pem", own.pem());
    scratch.write("client.pem", client.cert.pem() + &client.signing_key.serialize_pem());
    let mut clients = RootCertStore::empty();
    clients.add(client.cert.der().clone()).unwrap();
    let provider = Arc::new(super::provider());
    let config = test_server::tls()
        .with_client_cert_verifier(
            WebPkiClientVerifier::builder_with_provider(Arc::new(clients), provider).build().unwrap(),
        )
        .with_single_cert(vec![own.der().clone()], key.serialize_der().try_into().unwrap());
    Server::start_with(Some(config.unwrap()), |_| reply(200, &[], ""))
}

#[test]
fn both_sides_show_certificates() {
    let cases = [
        ("127.0.0.1", 3000, json!({"ca_path": "server.pem"}), "OK"),
        ("127.0.0.1", 3000, json!({"ca_path": "client.pem"}), "CERTIFICATE_VERIFY_FAILED"),
        ("127.0.0.1", 3000, json!({}), "CERTIFICATE_VERIFY_FAILED"),
        ("127.0.0.1", 2000, json!({"ca_path": "server.pem"}), "CERTIFICATE_VERIFY_FAILED"),
        ("other.test", 3000, json!({"ca_path": "server.pem"}), "CERTIFICATE_VERIFY_FAILED"),
        ("other.test", 2000, json!({"validate_certs": false}), "OK"),
        ("127.0.0.1", 3000, json!({"validate_certs": false, "client_cert": null}), "Status code was -1"),
        ("127.0.0.1", 3000, json!({"validate_certs": false, "client_cert": "server.pem"}), "Could not use"),
    ];
    for (name, last_year, mut args, expected) in cases {
        let scratch = scratch();
        args["url"] = secure_server(&scratch, name, last_year).url("/").into();
        args.as_object_mut().unwrap().entry("client_cert").or_insert("client.pem".into());
        let message = scratch.call("uri", args.clone()).fields["msg"].to_string();
        assert!(message.contains(expected), "{args}: {message}");
    }
}
