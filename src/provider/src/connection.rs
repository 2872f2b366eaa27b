//! The gRPC channel to one plugin, and the meaning of a call that fails on it.

use std::error::Error;
use std::io;
use std::path::Path;

use hyper_util::rt::TokioIo;
use loam_model::address::ProviderSource;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};

use crate::process::{EXIT_TIMEOUT, Launch, Output, Process};
use crate::proto::plugin::grpc_controller_client::GrpcControllerClient;
use crate::proto::plugin::grpc_stdio_client::GrpcStdioClient;
use crate::proto::{Protocol, plugin, tfplugin, tfplugin5, tfplugin6};
use crate::reattach::Address;
use crate::schema::RawSchema;
use crate::{Problem, Reattach, Reply};

/// The most that a plugin's side accepts; tonic's own limit of 4 MiB is less than one large schema.
const MAX_MESSAGE_SIZE: usize = 256 << 20;

pub struct Connection {
    pub source: ProviderSource,
    pub client: Client,
    channel: Channel,
    /// `None` for a provider that someone else started.
    process: Option<Process>,
    reading_output: JoinHandle<()>,
}

#[derive(Clone)]
pub enum Client {
    Five(tfplugin5::provider_client::ProviderClient<Channel>),
    Six(tfplugin6::provider_client::ProviderClient<Channel>),
}

/// Makes a call, given by its one name or by its names in protocols 5 and 6.
macro_rules! call {
    ($connection:expr, $method:ident, $request:expr) => {
        call!($connection, $method | $method, $request)
    };
    ($connection:expr, $five:ident | $six:ident, $request:expr) => {{
        let request = $request;
        tracing::debug!(provider = %$connection.source, method = stringify!($six), "plugin call");
        let reply = match $connection.client.clone() {
            $crate::connection::Client::Five(mut it) => Box::pin(it.$five(request)).await,
            $crate::connection::Client::Six(mut it) => Box::pin(it.$six(request)).await,
        };
        reply.map(tonic::Response::into_inner)
    }};
}
pub(crate) use call;

impl Connection {
    pub async fn launch(
        source: &ProviderSource,
        executable: &Path,
        launch: &Launch,
    ) -> Result<Self, Problem> {
        let failed = |cause: String| {
            Problem::error(
                "Provider failed to start",
                format!("The provider {source} did not start: {cause}"),
            )
        };
        let (process, protocol, stream) =
            Process::start(executable, launch).await.map_err(failed)?;
        let channel = channel(stream).await.map_err(|error| failed(error.to_string()))?;
        tracing::debug!(provider = %source, protocol = protocol as u32, "plugin started");
        Ok(Self::new(source, protocol, channel, Some(process)))
    }

    pub async fn attach(source: &ProviderSource, reattach: &Reattach) -> Result<Self, Problem> {
        let connect = async {
            match &reattach.address {
                Address::Unix(path) => channel(UnixStream::connect(path).await?).await,
                Address::Tcp(address) => channel(TcpStream::connect(address).await?).await,
            }
        };
        let channel = connect.await.map_err(|error| {
            let variable = Reattach::VARIABLE;
            let detail = format!("The provider {source} is not where {variable} says: {error}.");
            Problem::error("Provider cannot be reached", detail)
        })?;
        Ok(Self::new(source, reattach.protocol, channel, None))
    }

    fn new(
        source: &ProviderSource,
        protocol: Protocol,
        channel: Channel,
        process: Option<Process>,
    ) -> Self {
        let client = match protocol {
            Protocol::Five => Client::Five(
                tfplugin5::provider_client::ProviderClient::new(channel.clone())
                    .max_decoding_message_size(MAX_MESSAGE_SIZE),
            ),
            Protocol::Six => Client::Six(
                tfplugin6::provider_client::ProviderClient::new(channel.clone())
                    .max_decoding_message_size(MAX_MESSAGE_SIZE),
            ),
        };
        let output = process.as_ref().map(|it| it.output.clone()).unwrap_or_default();
        let reading_output = tokio::spawn(read_output(channel.clone(), output));
        Self { source: source.clone(), client, channel, process, reading_output }
    }

    pub async fn schema(&self) -> Result<RawSchema, Problem> {
        let reply = call!(self, get_schema | get_provider_schema, tfplugin::Empty {});
        let mut schemas = self.checked(reply).await?;
        let mut identities = match call!(self, get_resource_identity_schemas, tfplugin::Empty {}) {
            Err(status) if status.code() == Code::Unimplemented => Default::default(),
            reply => self.checked(reply).await?,
        };
        let diagnostics = schemas.diagnostics.drain(..).chain(identities.diagnostics.drain(..));
        if let Some(error) = Reply::from_diagnostics(diagnostics, || Ok(())).first_error() {
            return Err(self.unusable_schema(&format!("{} {}", error.summary, error.detail)));
        }
        let protocol = match self.client {
            Client::Five(_) => Protocol::Five,
            Client::Six(_) => Protocol::Six,
        };
        Ok(RawSchema { protocol: protocol as u32, schemas, identities })
    }

    pub fn unusable_schema(&self, cause: &str) -> Problem {
        let detail = format!("The provider {} gave no usable schema: {cause}", self.source);
        Problem::error("Provider schema cannot be loaded", detail)
    }

    /// Tells a crash from a call that the provider refused.
    pub async fn checked<T>(&self, reply: Result<T, Status>) -> Result<T, Problem> {
        match reply {
            Ok(reply) => Ok(reply),
            Err(status) => Err(self.explain(&status).await),
        }
    }

    async fn explain(&self, status: &Status) -> Problem {
        let source = &self.source;
        let lost = status.source().is_some()
            || matches!(status.code(), Code::Unavailable | Code::Cancelled | Code::Internal);
        if let Some(process) = self.process.as_ref().filter(|_| lost)
            && let Some(ending) = process.ending().await
        {
            let report = process.output.report();
            let detail =
                format!("The provider {source} ended before it replied ({ending}){report}");
            return Problem::error("Provider crashed", detail);
        }
        let (code, message) = (status.code(), status.message());
        let detail = format!("A call to the provider {source} failed ({code:?}): {message}");
        Problem::error("Provider call failed", detail)
    }

    /// Ends the process, if it is ours to end, and waits for it.
    pub async fn close(&self) {
        let Some(process) = &self.process else { return };
        let mut controller = GrpcControllerClient::new(self.channel.clone());
        let shut_down = async {
            // An error is the usual answer: the plugin exits before it can reply.
            _ = controller.shutdown(plugin::Empty {}).await;
            process.ending().await
        };
        if timeout(EXIT_TIMEOUT, shut_down).await.ok().flatten().is_none() {
            process.kill().await;
        }
        tracing::debug!(provider = %self.source, "plugin ended");
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.reading_output.abort();
    }
}

/// A channel that never reconnects: a plugin that lost its connection has lost its run.
async fn channel(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> io::Result<Channel> {
    let mut stream = Some(TokioIo::new(stream));
    let connector = tower::service_fn(move |_| {
        std::future::ready(stream.take().ok_or_else(|| io::Error::other("the connection is lost")))
    });
    let endpoint = Endpoint::from_static("http://localhost");
    endpoint.connect_with_connector(connector).await.map_err(io::Error::other)
}

/// A plugin without this service prints to its pipes, which are read as well.
async fn read_output(channel: Channel, output: Output) {
    let Ok(reply) = GrpcStdioClient::new(channel).stream_stdio(plugin::Empty {}).await else {
        return;
    };
    let (mut printed, mut stream) = (reply.into_inner(), output.stream());
    while let Ok(Some(chunk)) = printed.message().await {
        stream.write(&chunk.data);
    }
}
