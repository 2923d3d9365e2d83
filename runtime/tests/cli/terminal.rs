//! `chat` on a terminal, which util-linux's `setsid` makes the process's own.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use crate::support::Desk;

struct Terminal {
    child: Child,
    keyboard: File,
    /// What has been shown since the last thing that was waited for.
    screen: Vec<u8>,
}

impl Terminal {
    fn chat(desk: &Desk, flags: &str) -> Self {
        let mode = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let keyboard = File::from(openpt(mode).unwrap());
        unlockpt(&keyboard).unwrap();
        let end = || ioctl_tiocgptpeer(&keyboard, mode).unwrap();
        let mut command = Command::new("setsid");
        command.args(["--ctty", env!("CARGO_BIN_EXE_quernel"), "chat", "m.gguf", "--temp", "0"]);
        command
            .args(flags.split_whitespace())
            .current_dir(desk.path())
            .env("TERM", "xterm")
            .env("NO_COLOR", "1");
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        Self { child, keyboard, screen: Vec::new() }
    }

    /// Types once the editor has started to read a line.
    fn enter(&mut self, keys: impl AsRef<[u8]>) {
        self.wait_for("\x1b[?2004h");
        self.keyboard.write_all(keys.as_ref()).unwrap();
    }

    /// Returns what came before.
    #[track_caller]
    fn wait_for(&mut self, text: &str) -> String {
        loop {
            let shown = String::from_utf8_lossy(&self.screen).into_owned();
            if let Some((before, after)) = shown.split_once(text) {
                self.screen = after.into();
                return before.into();
            }
            let patience = Timespec { tv_sec: 120, tv_nsec: 0 };
            let is_ready = poll(&mut [PollFd::new(&self.keyboard, PollFlags::IN)], Some(&patience)) == Ok(1);
            let mut bytes = [0; 4096];
            let read = if is_ready { self.keyboard.read(&mut bytes).unwrap_or(0) } else { 0 };
            assert!(read > 0, "no {text:?} in {shown:?}");
            self.screen.extend(&bytes[..read]);
        }
    }

    fn leave(mut self) {
        self.enter("/exit\r");
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn lines_typed_ahead_are_kept() {
    let desk = Desk::with("qwen2");
    let mut terminal = Terminal::chat(&desk, "-n 4");
    terminal.enter("One\rTwo\rThree\r/save s\r");
    terminal.wait_for("saved 3 turns");
    terminal.leave();
}

#[test]
fn a_bad_byte_or_command_costs_only_its_line() {
    let desk = Desk::with("qwen2");
    let mut terminal = Terminal::chat(&desk, "-n 4");
    terminal.enter(b"\xff");
    terminal.wait_for("not UTF-8");
    terminal.enter("/udno\rOne\r/save s\r");
    terminal.wait_for("there is no command /udno");
    terminal.wait_for("saved 1 turn ");
    terminal.leave();
}

#[test]
fn a_full_context_brings_an_offer_to_forget() {
    let desk = Desk::with("qwen2");
    let (question, mut terminal) = ("1,".repeat(35) + "\r", Terminal::chat(&desk, "-n 4 --ctx 150"));
    terminal.enter(question.repeat(2));
    terminal.wait_for("Forget the oldest turn? [y/N]");
    terminal.keyboard.write_all(b"/save s\r").unwrap();
    terminal.wait_for("the context is full");
    terminal.wait_for("saved 1 turn ");
    terminal.enter(question.clone() + "\r");
    terminal.wait_for("the context is full");
    terminal.enter(question + "y\r");
    assert!(terminal.wait_for("forgot the oldest turn").contains("reply: "));
    terminal.leave();
}
