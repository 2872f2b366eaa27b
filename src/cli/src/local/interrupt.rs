//! SIGINT and SIGTERM: the first asks the run to stop, and the second stops waiting for it.

use std::sync::Arc;
use std::time::Duration;

use loam_model::json::stream::Message;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::ui::Ui;
use super::{OrFail, Outcome, fail};

/// How long a command has to save state after the second signal. The journal is safe in any case.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Interrupts {
    pub first: CancellationToken,
    second: CancellationToken,
}

impl Interrupts {
    pub fn listen(ui: Arc<Ui>) -> Outcome<Self> {
        let listen = |kind| signal(kind).or_fail("Cannot listen for signals");
        let mut interrupt = listen(SignalKind::interrupt())?;
        let mut terminate = listen(SignalKind::terminate())?;
        let interrupts = Self::default();
        let Self { first, second } = interrupts.clone();
        tokio::spawn(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            first.cancel();
            // Printing blocks for as long as nobody reads.
            tokio::task::spawn_blocking(move || {
                let text = "\nInterrupted: waiting for running operations. Interrupt again to stop \
                            at once, which leaves their outcome unknown.";
                ui.say(text, Message::log);
            });
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            second.cancel();
            tokio::time::sleep(GRACE).await;
            std::process::exit(1);
        });
        Ok(interrupts)
    }

    /// For waiting that has nothing to wind up.
    pub async fn until_first<T>(&self, work: impl Future<Output = T>) -> Outcome<T> {
        match self.first.run_until_cancelled(work).await {
            Some(result) => Ok(result),
            None => fail("Interrupted", "Nothing was changed."),
        }
    }

    /// For work that ends by itself after the first signal.
    pub async fn until_second<T>(&self, work: impl Future<Output = T>) -> Outcome<T> {
        match self.second.run_until_cancelled(work).await {
            Some(result) => Ok(result),
            None => fail("Interrupted twice", "The running operations were not awaited."),
        }
    }
}
