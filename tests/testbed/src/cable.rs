use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use parking_lot::{Condvar, Mutex};

/// Leads from its own address to a server's.
pub struct Cable {
    pub address: SocketAddr,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Clone, Copy)]
pub enum Way {
    ToServer,
    ToClient,
}

#[derive(Default)]
struct State {
    streams: Vec<TcpStream>,
    connections: usize,
    is_cut: bool,
    /// For each way, the connections whose numbers are lower are stalled.
    stalled: [usize; 2],
    loses_next_answer: bool,
}

impl Cable {
    pub fn to(server: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let cable = Self { address: listener.local_addr()?, shared: Arc::default() };
        let own = cable.handle();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|it| _ = own.link(it, server))
        });
        Ok(cable)
    }

    /// Breaks its connections, and refuses new ones.
    pub fn cut(&self) {
        let mut state = self.shared.0.lock();
        state.is_cut = true;
        state.streams.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    /// Holds back what its present connections send that way. New ones work.
    pub fn stall(&self, way: Way) {
        let mut state = self.shared.0.lock();
        state.stalled[way as usize] = state.connections;
    }

    /// Loses what the next connection to get an answer gets from then on. All others work.
    pub fn lose_next_answer(&self) {
        self.shared.0.lock().loses_next_answer = true;
    }

    /// Holds back all that is sent, with no sign to either end.
    pub fn stall_all(&self) {
        self.shared.0.lock().stalled = [usize::MAX; 2];
    }

    /// What was held back arrives now.
    pub fn mend(&self) {
        let mut state = self.shared.0.lock();
        (state.is_cut, state.stalled) = Default::default();
        self.shared.1.notify_all();
    }

    fn handle(&self) -> Self {
        Self { address: self.address, shared: self.shared.clone() }
    }

    fn link(&self, client: TcpStream, server: SocketAddr) -> io::Result<()> {
        let mut state = self.shared.0.lock();
        if state.is_cut {
            return Ok(());
        }
        let (server, number) = (TcpStream::connect(server)?, state.connections);
        state.connections += 1;
        for (from, to, way) in
            [(&client, &server, Way::ToServer), (&server, &client, Way::ToClient)]
        {
            to.set_nodelay(true)?;
            state.streams.push(from.try_clone()?);
            let (own, from, to) = (self.handle(), from.try_clone()?, to.try_clone()?);
            thread::spawn(move || own.carry(number, way, from, to));
        }
        Ok(())
    }

    fn carry(&self, number: usize, way: Way, mut from: TcpStream, mut to: TcpStream) {
        let ((state, mended), mut buffer) = (&*self.shared, vec![0; 64 << 10]);
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            if matches!(way, Way::ToClient) && std::mem::take(&mut state.lock().loses_next_answer) {
                return;
            }
            mended.wait_while(&mut state.lock(), |state| number < state.stalled[way as usize]);
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                return to.shutdown(Shutdown::Write).unwrap_or_default();
            }
        }
    }
}
