//! What a plugin prints. It is always read, or the plugin would block, and a little of it is kept
//! to explain a crash. Log entries are not kept, since they can hold whole objects and so secrets.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

const MAX_LINES: usize = 60;
const MAX_LINE_SIZE: usize = 2000;

#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    lines: VecDeque<String>,
    /// Go prints the cause first and then every stack, so of a panic the start is kept.
    panicked: bool,
}

/// One of a plugin's streams, cut into lines.
pub struct Stream {
    output: Output,
    line: Vec<u8>,
    /// A log entry in plain text runs on until the next one.
    in_log_entry: bool,
}

impl Output {
    pub fn stream(&self) -> Stream {
        Stream { output: self.clone(), line: Vec::new(), in_log_entry: false }
    }

    /// The end of a message about the plugin's failure: a full stop, and what it last printed.
    pub fn report(&self) -> String {
        let lines = self.kept().lines.make_contiguous().join("\n");
        match lines.trim() {
            "" => ".".into(),
            lines => format!(". Its last output was:\n\n{lines}"),
        }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stream {
    pub async fn drain(mut self, mut pipe: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 16 * 1024];
        while let Ok(size @ 1..) = pipe.read(&mut buffer).await {
            self.write(&buffer[..size]);
        }
        if !self.line.is_empty() {
            self.end_line();
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = MAX_LINE_SIZE - self.line.len();
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(self.line.trim_ascii_end()).into_owned();
        self.line.clear();
        tracing::trace!(line, "plugin output");
        let mut kept = self.output.kept();
        if !kept.panicked && (line.starts_with("panic: ") || line.starts_with("fatal error: ")) {
            *kept = Kept { lines: VecDeque::new(), panicked: true };
            self.in_log_entry = false;
        }
        if let Some(level) = log_level(&line) {
            self.in_log_entry = level != "[ERROR]";
        }
        let is_json_log_entry = line.starts_with("{\"@");
        if self.in_log_entry || is_json_log_entry {
            return;
        }
        kept.lines.push_back(line);
        if kept.lines.len() > MAX_LINES {
            _ = if kept.panicked { kept.lines.pop_back() } else { kept.lines.pop_front() };
        }
    }
}

/// The level stands first, or after a date and a time.
fn log_level(line: &str) -> Option<&str> {
    let levels = ["[TRACE]", "[DEBUG]", "[INFO]", "[WARN]", "[ERROR]"];
    line.split(' ').take(3).find(|word| levels.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(printed: &str) -> Vec<String> {
        let output = Output::default();
        let mut stream = output.stream();
        printed.as_bytes().chunks(7).for_each(|chunk| stream.write(chunk));
        output.kept().lines.clone().into()
    }

    fn numbered(count: usize) -> String {
        (0..count).map(|number| format!("{number}\n")).collect()
    }

    #[test]
    fn only_the_last_lines_are_kept_and_long_ones_are_cut() {
        let lines = kept(&format!("{}{}\n", numbered(1000), "x".repeat(50_000)));
        assert_eq!((lines.len(), &*lines[MAX_LINES - 2]), (MAX_LINES, "999"));
        assert_eq!(lines[MAX_LINES - 1].len(), MAX_LINE_SIZE);
    }

    #[test]
    fn the_cause_of_a_panic_outlasts_its_stacks() {
        let lines = kept(&format!("[DEBUG] before\npanic: nil map\n{}", numbered(1000)));
        assert_eq!((lines.len(), &*lines[0], &*lines[1]), (MAX_LINES, "panic: nil map", "0"));
    }

    #[test]
    fn log_entries_below_errors_are_left_out() {
        let printed = "{\"@level\":\"debug\",\"token\":\"secret\"}\nplain\n\
                       2026/01/02 03:04:05 [DEBUG] body: {\n  token: secret\n}\n[ERROR] no disk\n";
        assert_eq!(kept(printed), ["plain", "[ERROR] no disk"]);
    }
}
