//! The parameters that `get_url` and `uri` share.

use crate::modules::framework::{Arguments, Environment, Given, HostPath, Result, parameters};
use crate::wire::Fields;

parameters! {
    pub struct Options {
        /// The user for Basic or Digest authentication. It is sent only to the origin of `url`.
        url_username | "username" | "user": Option<String>,
        /// That user's password.
        url_password | "password": Option<String>,
        /// Whether to send the user and password without waiting to be asked.
        force_basic_auth: bool = "false",
        /// Whether to look for a user and password in `~/.netrc`, or the file that `NETRC` names.
        use_netrc: bool = "true",
        /// Kerberos authentication, which is refused.
        use_gssapi: bool = "false",
        /// More headers. Those that carry credentials do not follow a redirect to another origin.
        headers: Option<Fields>,
        /// The headers that follow no redirect at all.
        unredirected_headers: Option<Vec<String>>,
        /// The `User-Agent` header.
        http_agent: String = "ansible-httpget",
        /// Whether to obey `http_proxy`, `https_proxy` and `no_proxy`.
        use_proxy: bool = "true",
        /// Whether to unpack an answer whose `Content-Encoding` is `gzip`.
        decompress: bool = "true",
        /// Whether the server's certificate is checked.
        validate_certs: bool = "true",
        /// A PEM file on the host with the client's certificates, and perhaps its key.
        client_cert: Option<HostPath>,
        /// A PEM file on the host with the client's key.
        client_key: Option<HostPath>,
        /// The TLS 1.2 ciphers to offer, by OpenSSL's names. Only ECDHE with AES-GCM or ChaCha20 is available.
        ciphers: Option<Vec<String>>,
    }
}

impl Options {
    /// The defaults, for a module that has none of these parameters but the one.
    pub(super) fn plain(validate_certs: bool) -> Result<Options> {
        let defaults = Options::read(&Given { fields: &Fields::new(), environment: &Environment::default() })?;
        Ok(Options { validate_certs, ..defaults })
    }
}
