//! Stands in for `chrome.exe` under Wine: takes its pipes as Chromium does, and relays them to `windows.mjs`.
//!
//! Like Chromium it starts a helper. That one takes as many MiB as it is told to, and outlives its parent.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::windows::io::{FromRawHandle, RawHandle};
use std::process::{self, Command};
use std::{env, thread};

const FILE_TYPE_PIPE: u32 = 3;

unsafe extern "system" {
    safe fn GetFileType(handle: RawHandle) -> u32;
}

fn switch(name: &str) -> Option<String> {
    env::args().find_map(|argument| Some(argument.strip_prefix(name)?.to_owned()))
}

/// Says who we are, and waits for the answer.
fn connect(port: &str) -> io::Result<BufReader<TcpStream>> {
    let mut relay = TcpStream::connect(format!("127.0.0.1:{port}"))?;
    relay.set_nodelay(true)?;
    let (args, names): (Vec<_>, Vec<_>) = (env::args().skip(1).collect(), env::vars().map(|(name, _)| name).collect());
    let hello = format!(r#"{{"pid":{},"args":{args:?},"variables":{names:?}}}"#, process::id());
    relay.write_all(hello.as_bytes()).and_then(|()| relay.write_all(b"\n"))?;
    let mut relay = BufReader::new(relay);
    relay.read_line(&mut String::new())?;
    Ok(relay)
}

/// As `AdoptHandle` in Chromium's `devtools_agent_host_impl.cc`.
fn adopt(number: &str) -> File {
    let handle = number.parse::<u32>().unwrap() as RawHandle;
    assert_eq!(GetFileType(handle), FILE_TYPE_PIPE);
    // SAFETY: the handle was inherited for this alone.
    unsafe { File::from_raw_handle(handle) }
}

fn main() -> io::Result<()> {
    let port = switch("--relay-port=").unwrap();
    let mut relay = connect(&port)?;
    let Some(pipes) = switch("--remote-debugging-io-pipes=") else {
        let lines = relay.lines().map_while(Result::ok);
        let _held: Vec<_> = lines.map(|mebibytes| vec![1u8; mebibytes.parse::<usize>().unwrap() << 20]).collect();
        return Ok(());
    };
    let (input, output) = pipes.split_once(',').unwrap();
    let (mut input, mut output) = (adopt(input), adopt(output));
    Command::new(env::current_exe()?).arg(format!("--relay-port={port}")).spawn()?;
    let mut to_relay = relay.get_ref().try_clone()?;
    thread::spawn(move || process::exit(io::copy(&mut input, &mut to_relay).is_err().into()));
    io::copy(&mut relay, &mut output).map(drop)
}
