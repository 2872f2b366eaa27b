//! The threads on which every command runs.

use std::process::ExitCode;
use std::time::Duration;

/// Parsing and evaluation recurse as deeply as the language's limits allow.
const STACK_BYTES: usize = 16 << 20;

/// Runs a command to its end. Its own thread, and every thread of the runtime, has a large stack.
pub fn block_on<F: Future<Output = ExitCode>>(command: impl FnOnce() -> F + Send) -> ExitCode {
    let run = || {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .thread_stack_size(STACK_BYTES)
            .build()
            .expect("the system has threads and file descriptors to spare");
        let status = runtime.block_on(command());
        // Dropping the tasks kills their children. A read of standard input would never end.
        runtime.shutdown_timeout(Duration::from_millis(500));
        status
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run);
        let ended = thread.expect("the system has a thread to spare").join();
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
