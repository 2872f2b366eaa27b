//! The runner's side of the API.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use hyper_util::rt::TokioIo;
use loam_engine::{EventSink, JournalSink};
use loam_model::event::Event;
use loam_model::journal::JournalEntry;
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tonic::transport::{Channel, Endpoint};

use crate::api::controller_client::ControllerClient;
use crate::api::{self, Empty, MAX_MESSAGE_BYTES};

const EVENTS_PER_CALL: usize = 1000;

#[derive(Clone)]
pub struct Controller(ControllerClient<Channel>);

impl Controller {
    pub async fn connect(socket: UnixStream) -> Result<Self, String> {
        let mut socket = Some(TokioIo::new(socket));
        let connector = tower::service_fn(move |_| {
            std::future::ready(socket.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
        });
        let endpoint = Endpoint::from_static("http://controller");
        let channel = endpoint.connect_with_connector(connector).await;
        let channel = channel.map_err(|error| format!("cannot reach the controller: {error}"))?;
        Ok(Self(ControllerClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)))
    }

    pub async fn task(&self) -> Result<api::Task, String> {
        reply(self.0.clone().get_task(Empty {}).await)
    }

    pub async fn interrupted(&self) -> Result<Empty, String> {
        reply(self.0.clone().await_interrupt(Empty {}).await)
    }

    pub async fn provider(
        &self,
        request: api::ProviderRequest,
    ) -> Result<api::ProviderReply, String> {
        reply(self.0.clone().get_provider(request).await)
    }

    pub async fn module(&self, request: api::ModuleRequest) -> Result<api::ModuleReply, String> {
        reply(self.0.clone().get_module(request).await)
    }

    pub async fn finish(&self, outcome: api::Outcome) -> Result<Empty, String> {
        reply(self.0.clone().finish(outcome).await)
    }

    /// A sink, and a task that ends once the sink is closed and all its events are sent.
    pub fn events(&self) -> (Arc<Events>, JoinHandle<()>) {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let mut client = self.0.clone();
        let forward = async move {
            let mut batch = vec![];
            while receiver.recv_many(&mut batch, EVENTS_PER_CALL).await > 0 {
                if batch.iter().any(Option::is_none) {
                    receiver.close();
                }
                let events: Vec<_> = batch.drain(..).flatten().collect();
                if !events.is_empty() {
                    // Progress is only for show; the journal and the outcome report a lost link.
                    let _ = client.report(api::Events { events: to_json(&events).into() }).await;
                }
            }
        };
        (Arc::new(Events(sender)), tokio::spawn(forward))
    }
}

#[async_trait]
impl JournalSink for Controller {
    async fn append(&self, batch: &[JournalEntry]) -> Result<(), String> {
        let batch = api::JournalBatch { entries: to_json(batch).into() };
        reply(self.0.clone().append_journal(batch).await).map(drop)
    }
}

/// `None` marks the end.
pub struct Events(mpsc::UnboundedSender<Option<Event>>);

impl Events {
    pub fn close(&self) {
        let _ = self.0.send(None);
    }
}

impl EventSink for Events {
    fn event(&self, event: Event) {
        let _ = self.0.send(Some(event));
    }
}

fn reply<T>(result: tonic::Result<tonic::Response<T>>) -> Result<T, String> {
    let failed = |status: tonic::Status| format!("the controller failed: {}", status.message());
    result.map(tonic::Response::into_inner).map_err(failed)
}

pub fn to_json(value: &(impl serde::Serialize + ?Sized)) -> Vec<u8> {
    serde_json::to_vec(value).expect("every map has text for keys")
}
