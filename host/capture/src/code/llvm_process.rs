//! Runs LLVM's disassembler in a child process.
//!
//! It crashes on some illegal operands, such as a scalar register as an MFMA's sums, and a damaged code object or data
//! among the code can hold those. Here that costs one instruction its text.

#![allow(unsafe_code)]

use super::llvm::{Context, MAX_INSTRUCTION_BYTES, MAX_TEXT_BYTES, exclusively};
use rustix::process::{DumpableBehavior, Pid, Signal, WaitOptions};
use std::collections::VecDeque;
use std::ffi::{c_int, c_long, c_uint};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// Callers mostly list whole functions, so one exchange covers this much code.
const READ_AHEAD_BYTES: usize = u8::MAX as usize;
const TIMEOUT: Duration = Duration::from_secs(10);
const SYS_CLOSE_RANGE: c_long = 436;

unsafe extern "C" {
    fn fork() -> c_int;
    fn dup2(old: c_int, new: c_int) -> c_int;
    fn close(descriptor: c_int) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn _exit(status: c_int) -> !;
}

/// A disassembler for one target that outlives LLVM's crashes.
pub(super) struct ForkedDisassembler {
    context: Context,
    child: Option<Child>,
    /// After a crash only what was asked for is disassembled, or each instruction before a bad one would crash too.
    crashed: bool,
    ahead: VecDeque<Disassembled>,
}

struct Disassembled {
    address: u64,
    bytes: Vec<u8>,
    text: String,
}

impl ForkedDisassembler {
    pub(super) fn new(context: Context) -> Self {
        Self {
            context,
            child: None,
            crashed: false,
            ahead: VecDeque::new(),
        }
    }

    pub(super) fn text(&mut self, code: &[u8], address: u64) -> Option<String> {
        if let Some(line) = self
            .ahead
            .pop_front()
            .filter(|it| it.address == address && code.starts_with(&it.bytes))
        {
            return Some(line.text);
        }
        self.ahead.clear();
        let Some(mut child) = self
            .child
            .take()
            .or_else(|| Child::start(&mut self.context).ok())
        else {
            // No process can be started, and valid code is safe without one.
            return self
                .context
                .disassemble(code, address, &mut [0; MAX_TEXT_BYTES])
                .map(|(_, text)| text.to_owned());
        };
        let window = if self.crashed {
            MAX_INSTRUCTION_BYTES
        } else {
            READ_AHEAD_BYTES
        };
        let Ok(lines) = child.ask(&code[..code.len().min(window)], address) else {
            let read_ahead = !std::mem::replace(&mut self.crashed, true);
            return if read_ahead {
                self.text(code, address)
            } else {
                None
            };
        };
        self.child = Some(child);
        self.ahead = lines;
        self.ahead.pop_front().map(|line| line.text)
    }
}

struct Child {
    pid: Pid,
    socket: BufReader<UnixStream>,
}

impl Child {
    fn start(context: &mut Context) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(TIMEOUT))?;
        // SAFETY: no other thread is inside LLVM, the C library makes its allocator fit for use after a fork, and the
        // child touches nothing else before it exits.
        match exclusively(|| unsafe { fork() }) {
            0 => run_child(context, &theirs),
            ..0 => Err(io::Error::last_os_error()),
            pid => Ok(Self {
                pid: Pid::from_raw(pid).ok_or(io::ErrorKind::Other)?,
                socket: BufReader::new(ours),
            }),
        }
    }

    /// Sends a length, an address and the code. Each answer is a size, a length and a text, and a size of 0 ends them.
    fn ask(&mut self, mut code: &[u8], mut address: u64) -> io::Result<VecDeque<Disassembled>> {
        let request = [&[code.len() as u8][..], &address.to_le_bytes(), code].concat();
        self.socket.get_mut().write_all(&request)?;
        let mut lines = VecDeque::new();
        while let [size @ 1..=u8::MAX] = read(&mut self.socket)? {
            let mut text = vec![0; u16::from_le_bytes(read(&mut self.socket)?).into()];
            self.socket.read_exact(&mut text)?;
            let bytes = code
                .split_off(..usize::from(size))
                .ok_or(io::ErrorKind::InvalidData)?
                .to_vec();
            lines.push_back(Disassembled {
                address,
                bytes,
                text: String::from_utf8(text).map_err(io::Error::other)?,
            });
            address = address.wrapping_add(size.into());
        }
        Ok(lines)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // The program may have reaped it already, and then its number may be another process's.
        if let Ok(None) = rustix::process::waitpid(Some(self.pid), WaitOptions::NOHANG) {
            let _ = rustix::process::kill_process(self.pid, Signal::KILL);
            let _ = rustix::process::waitpid(Some(self.pid), WaitOptions::empty());
        }
    }
}

fn read<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}

fn run_child(context: &mut Context, socket: &UnixStream) -> ! {
    // Ctrl-C must not run the parent's handlers a second time, and a crash must leave no core file.
    let _ = rustix::process::setpgid(None, None);
    let _ = rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
    // SAFETY: the owners of the descriptors closed here never run again in this process. Left open, they would keep
    // the parent's pipes from ending, and let LLVM print.
    unsafe {
        dup2(socket.as_raw_fd(), 0);
        if syscall(SYS_CLOSE_RANGE, 1, c_uint::MAX, 0) != 0 {
            for descriptor in 1..4096 {
                close(descriptor);
            }
        }
        let _ = answer(context, &UnixStream::from_raw_fd(0));
        _exit(0)
    }
}

/// Answers until the parent closes the socket.
fn answer(context: &mut Context, socket: &UnixStream) -> io::Result<()> {
    let mut input = BufReader::new(socket);
    let mut output = BufWriter::new(socket);
    let mut window = [0; READ_AHEAD_BYTES];
    let mut buffer = [0; MAX_TEXT_BYTES];
    loop {
        let [length] = read(&mut input)?;
        let mut address = u64::from_le_bytes(read(&mut input)?);
        let mut code = &mut window[..length.into()];
        input.read_exact(code)?;
        while let Some((size, text)) = context.disassemble(code, address, &mut buffer) {
            output.write_all(&[size as u8])?;
            output.write_all(&(text.len() as u16).to_le_bytes())?;
            output.write_all(text.as_bytes())?;
            code = &mut code[size..];
            address = address.wrapping_add(size as u64);
            // The window may cut the next one off.
            if code.len() < MAX_INSTRUCTION_BYTES {
                break;
            }
        }
        output.write_all(&[0])?;
        output.flush()?;
    }
}
