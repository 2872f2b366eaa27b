//! A proxy that leads every tunnel to one test server, whatever host was asked for.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::server::{Listener, Request, Server};

pub struct Proxy {
    listener: Listener,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Proxy {
    pub fn to(server: &Server) -> Self {
        let (port, log) = (server.port(), Arc::new(Mutex::new(Vec::new())));
        let shared = log.clone();
        let listener = Listener::start(move |client| {
            let request = Request::read(&mut BufReader::new(&client))?;
            shared.lock().unwrap().push(request);
            let server = TcpStream::connect(("127.0.0.1", port))?;
            (&client).write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            thread::scope(|scope| {
                scope.spawn(|| relay(&client, &server));
                relay(&server, &client)
            })
        });
        Self { listener, log }
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.listener.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().clone()
    }
}

fn relay(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    let _ = io::copy(&mut from, &mut to);
    to.shutdown(Shutdown::Write)
}
