//! kube's client, over streams that the host's helper opens. TLS ends here, on the controller.

use std::error::Error as StdError;

use http::Uri;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioIo};
use kube::client::{AuthError, Body, ConfigExt};
use tower::{BoxError, ServiceBuilder};

use super::{Error, Result};
use crate::transport::{DialError, Dialer};

pub(super) async fn client(config: kube::Config, dialer: Dialer) -> Result<kube::Client> {
    // A credential plugin runs, and is waited for, while the client is built.
    let built = tokio::task::spawn_blocking(move || build(&config, dialer).map_err(|error| unusable(&error)));
    built.await.map_err(|error| Error::failed(error.to_string()))?
}

fn build(config: &kube::Config, dialer: Dialer) -> kube::Result<kube::Client> {
    let connector = tower::service_fn(move |uri: Uri| {
        let dialer = dialer.clone();
        async move {
            let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("http") { 80 } else { 443 });
            let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
            dialer.connect(host, port).await.map(TokioIo::new)
        }
    });
    let authentication = config.auth_layer()?;
    let connector = config.rustls_https_connector_with_connector(connector)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(authentication)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(legacy::Client::builder(TokioExecutor::new()).build::<_, Body>(connector));
    Ok(kube::Client::new(service, &config.default_namespace))
}

fn unusable(error: &kube::Error) -> Error {
    Error::failed(match error {
        // kube's own messages quote what the plugin printed, which may be a token.
        kube::Error::Auth(AuthError::AuthExecRun { cmd, out }) => {
            format!("the exec plugin {cmd} failed ({}): {}", out.status, String::from_utf8_lossy(&out.stderr).trim())
        }
        kube::Error::Auth(AuthError::AuthExecParse(_)) => "the exec plugin did not print an ExecCredential".into(),
        error => format!("cannot use the kubeconfig's credentials: {error}"),
    })
}

/// Explains a request that got no answer, by its deepest cause.
pub(super) fn unanswered(server: &str, error: &kube::Error) -> Error {
    if matches!(error, kube::Error::Auth(_)) {
        return unusable(error);
    }
    let causes = std::iter::successors(Some(error as &(dyn StdError + 'static)), |&error| error.source());
    let deepest = causes.last().unwrap_or(error);
    match deepest.downcast_ref() {
        Some(DialError::Transport(error)) => Error::Transport(error.clone()),
        _ => Error::Silent(format!("cannot reach the API server at {server}: {deepest}")),
    }
}
