//! Routes gRPC calls, under the names of either protocol, to plain functions.

use std::convert::Infallible;

use tokio::io::{DuplexStream, copy_bidirectional};
use tokio::net::{UnixListener, UnixStream};
use tokio_rustls::TlsAcceptor;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnixListenerStream;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{Request, Response};
use tonic::server::Grpc;
use tonic::transport::Server;
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::{item, protocol, provider};

pub async fn serve(listener: UnixListener, acceptor: Option<TlsAcceptor>) {
    let incoming = UnixListenerStream::new(listener)
        .map(move |socket| socket.map(|socket| plain_text(socket, acceptor.clone())));
    let service = service_fn(|request| async { Ok::<_, Infallible>(route(request).await) });
    Server::builder().serve_with_incoming(service, incoming).await.unwrap();
}

fn plain_text(mut socket: UnixStream, acceptor: Option<TlsAcceptor>) -> DuplexStream {
    let (outer, mut inner) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        match acceptor {
            Some(it) => copy_bidirectional(&mut it.accept(socket).await?, &mut inner).await,
            None => copy_bidirectional(&mut socket, &mut inner).await,
        }
    });
    outer
}

async fn route(request: Request<Body>) -> Response<Body> {
    let path = request.uri().path().to_owned();
    let method = path.strip_prefix(&format!("/tfplugin{}.Provider/", protocol())).unwrap_or(&path);
    match (protocol(), method) {
        (5, "GetSchema") | (6, "GetProviderSchema") => call(request, provider::schema).await,
        (5, "PrepareProviderConfig") | (6, "ValidateProviderConfig") => {
            call(request, provider::validate_config).await
        }
        (5, "Configure") | (6, "ConfigureProvider") => call(request, provider::configure).await,
        (5, "Stop") | (6, "StopProvider") => call(request, provider::stop).await,
        (5, "ValidateResourceTypeConfig" | "ValidateDataSourceConfig")
        | (6, "ValidateResourceConfig" | "ValidateDataResourceConfig")
        | (_, "ValidateEphemeralResourceConfig") => call(request, provider::validate).await,
        (_, "GetResourceIdentitySchemas") => call(request, item::identity_schemas).await,
        (_, "UpgradeResourceState") => call(request, item::upgrade).await,
        (_, "UpgradeResourceIdentity") => call(request, item::upgrade_identity).await,
        (_, "MoveResourceState") => call(request, item::move_state).await,
        (_, "ImportResourceState") => call(request, item::import).await,
        (_, "ReadResource") => call(request, item::read).await,
        (_, "PlanResourceChange") => call(request, item::plan).await,
        (_, "ApplyResourceChange") => call(request, item::apply).await,
        (_, "ReadDataSource") => call(request, provider::read_data).await,
        (_, "OpenEphemeralResource") => call(request, provider::open).await,
        (_, "RenewEphemeralResource") => call(request, provider::renew).await,
        (_, "CloseEphemeralResource") => call(request, provider::close).await,
        (_, "CallFunction") => call(request, provider::join).await,
        (_, "/plugin.GRPCController/Shutdown") => call(request, provider::shut_down).await,
        _ => Status::unimplemented(path).into_http(),
    }
}

/// Each call has a thread of its own, and so may block.
async fn call<In, Out>(request: Request<Body>, handler: fn(In) -> Out) -> Response<Body>
where
    In: prost::Message + Default + 'static,
    Out: prost::Message + 'static,
{
    let service = service_fn(move |request: tonic::Request<In>| async move {
        let reply = tokio::task::spawn_blocking(move || handler(request.into_inner())).await;
        reply.map(tonic::Response::new).map_err(|panic| Status::unknown(panic.to_string()))
    });
    let mut grpc = Grpc::new(ProstCodec::default()).max_decoding_message_size(usize::MAX);
    grpc.unary(service, request).await
}
