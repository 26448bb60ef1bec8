//! Drives OMP's terminal interface, and reads its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::pty::OpenptFlags;
use rustix::termios::Winsize;

use crate::{PATIENCE, Running, Stage};

const ROWS: u16 = 60;
const COLUMNS: u16 = 120;

pub struct Tui {
    keyboard: File,
    terminal: Arc<Mutex<vt100::Parser>>,
    _omp: Running,
}

impl Tui {
    pub(crate) fn start(stage: &Stage, omp: &Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let keyboard = File::from(rustix::pty::openpt(flags).unwrap());
        rustix::pty::unlockpt(&keyboard).unwrap();
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        rustix::termios::tcsetwinsize(&keyboard, size).unwrap();
        let far = || rustix::pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap();
        let mut command = stage.command("setsid");
        command.arg("--ctty").arg(omp.get_program()).args(omp.get_args());
        let omp = Running(command.stdin(far()).stdout(far()).stderr(far()).spawn().unwrap());

        let terminal = Arc::new(Mutex::new(vt100::Parser::new(ROWS, COLUMNS, 0)));
        let (mut output, drawn) = (keyboard.try_clone().unwrap(), Arc::clone(&terminal));
        std::thread::spawn(move || {
            let mut chunk = [0; 1 << 14];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                drawn.lock().unwrap().process(&chunk[..length]);
            }
        });
        Self { keyboard, terminal, _omp: omp }
    }

    /// Types a line and, once it shows, presses Enter.
    pub fn enter(&mut self, line: &str) {
        self.keyboard.write_all(line.as_bytes()).unwrap();
        self.await_text(line);
        self.keyboard.write_all(b"\r").unwrap();
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Returns the screen once it shows `text`.
    #[track_caller]
    pub fn await_text(&self, text: &str) -> String {
        let started = Instant::now();
        loop {
            let screen = self.terminal.lock().unwrap().screen().contents();
            if screen.contains(text) {
                return screen;
            }
            assert!(started.elapsed() < PATIENCE, "the screen never showed {text:?}:\n{screen}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
