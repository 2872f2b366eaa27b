//! A small HTTPS server on loopback, with a log of requests and faults to switch on.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::Authority;

pub struct Server {
    listener: Listener,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    log: Vec<Request>,
    /// A part of the path, how many more requests it is for, and what happens to them.
    faults: Vec<(String, usize, Fault)>,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    /// By name, in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub enum Fault {
    /// This answer instead of the usual one.
    Answer(Response),
    /// No answer until the client gives up.
    Silence,
    /// Half of the body, and then silence.
    Stall,
    /// Half of the body, and then the connection closes.
    Cut,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::with_tls(Authority::shared().server_config.clone(), handler)
    }

    pub(super) fn with_tls(
        tls: Arc<ServerConfig>,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let listener = Listener::start(move |socket| {
            let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket);
            let request = Request::read(&mut BufReader::new(&mut stream))?;
            let fault = shared.lock().unwrap().note(&request);
            respond(&mut stream, &request, fault, &handler)?;
            stream.conn.send_close_notify();
            stream.flush()
        });
        Self { listener, state }
    }

    pub fn port(&self) -> u16 {
        self.listener.port
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port())
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.host())
    }

    /// For the next `times` requests whose path holds `part`. Earlier faults come first.
    pub fn fail(&self, part: &str, times: usize, fault: Fault) {
        self.state.lock().unwrap().faults.push((part.into(), times, fault));
    }

    pub fn recover(&self) {
        self.state.lock().unwrap().faults.clear();
    }

    /// Those so far whose path holds `part`.
    pub fn requests(&self, part: &str) -> Vec<Request> {
        let state = self.state.lock().unwrap();
        state.log.iter().filter(|it| it.path.contains(part)).cloned().collect()
    }
}

impl State {
    fn note(&mut self, request: &Request) -> Option<Fault> {
        self.log.push(request.clone());
        let mut faults = self.faults.iter_mut();
        let (_, left, fault) =
            faults.find(|(part, left, _)| *left > 0 && request.path.contains(part))?;
        *left -= 1;
        Some(fault.clone())
    }
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub(super) fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut words = first.split(' ').map(String::from);
        let (method, path) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
        let header = |line: String| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
        };
        let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        stream.read_exact(&mut body)?;
        Ok(Self { method, path, headers, body })
    }
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

impl Fault {
    pub fn status(status: u16) -> Self {
        Self::Answer(Response::new(status, ""))
    }

    pub fn redirect(location: &str) -> Self {
        Self::Answer(Response::new(302, "").header("Location", location))
    }
}

fn respond(
    stream: &mut (impl Read + Write),
    request: &Request,
    fault: Option<Fault>,
    handler: &impl Fn(&Request) -> Response,
) -> io::Result<()> {
    let Response { status, headers, body } = match &fault {
        Some(Fault::Silence) => return io::copy(stream, &mut io::sink()).map(drop),
        Some(Fault::Answer(response)) => response.clone(),
        _ => handler(request),
    };
    let mut head = format!("HTTP/1.1 {status} \r\nConnection: close\r\n");
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-length")) {
        head += &format!("Content-Length: {}\r\n", body.len());
    }
    head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    let length = match fault {
        _ if request.method == "HEAD" => 0,
        Some(Fault::Stall | Fault::Cut) => body.len() / 2,
        _ => body.len(),
    };
    stream.write_all((head + "\r\n").as_bytes())?;
    stream.write_all(&body[..length])?;
    stream.flush()?;
    if let Some(Fault::Stall) = fault {
        io::copy(stream, &mut io::sink())?;
    }
    Ok(())
}

/// Gives each connection a thread, until it is dropped.
pub(crate) struct Listener {
    pub port: u16,
    stopped: Arc<AtomicBool>,
}

impl Listener {
    pub fn start(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self { port: socket.local_addr().unwrap().port(), stopped: Arc::default() };
        let (serve, stopped) = (Arc::new(serve), listener.stopped.clone());
        thread::spawn(move || {
            for client in socket.incoming().flatten() {
                if stopped.load(Ordering::SeqCst) {
                    return;
                }
                let serve = serve.clone();
                thread::spawn(move || client.set_nodelay(true).and_then(|()| serve(client)));
            }
        });
        listener
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
