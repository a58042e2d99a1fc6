//! The system calls behind this module, tried on real processes and sockets.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::*;

const DEADLINE: Duration = Duration::from_secs(30);

fn tree() -> Tree {
    Tree::new(Arc::new(Watchdog::new(None)), "/nonexistent".as_ref())
}

fn shell(script: &str) -> Command {
    Command::new("sh").args(["-c", script])
}

#[test]
fn exits_and_signals_are_told_apart_even_after_the_kill() {
    let tree = tree();
    assert_eq!(tree.spawn(&shell("exit 7")).unwrap().exit.wait(), Status::Code(7));
    assert_eq!(tree.spawn(&shell("kill -USR2 $$")).unwrap().exit.wait(), Status::Signal("SIGUSR2".into()));
    let sleeper = tree.spawn(&Command::new("sleep").arg("600")).unwrap();
    tree.kill();
    assert_eq!(sleeper.exit.wait(), Status::Signal("SIGTERM".into()));
    assert!(tree.spawn(&shell("true")).is_err());
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_reaches_every_kind_of_descendant_and_no_other_tree() {
    let (other, tree) = (tree(), tree());
    let bystander = other.spawn(&Command::new("sleep").arg("600")).unwrap();
    let script = "trap '' TERM; nap='echo $$; exec sleep 600'
        (setsid sh -c \"$nap\" &); (env -i sh -c \"$nap\" &); env -i setsid sh -c \"$nap\" & wait";
    let child = tree.spawn(&shell(script)).unwrap();
    let lines = BufReader::new(File::from(child.stdout)).lines();
    let mut pids: Vec<u32> = lines.take(3).map(|line| line.unwrap().parse().unwrap()).collect();
    pids.push(child.pid);
    let members: Vec<u32> = tree.members().iter().map(|member| member.pid).collect();
    assert!(pids.iter().all(|pid| members.contains(pid)), "{pids:?} in {members:?}");
    tree.kill();
    assert!(!pids.into_iter().any(is_alive));
    assert!(is_alive(bystander.pid));
}

#[test]
fn ids_that_mean_groups_are_not_processes() {
    assert!(!is_alive(0) && !is_alive(u32::MAX));
}

#[test]
fn only_a_reader_of_the_given_pipe_counts_as_waiting_for_stdin() {
    let tree = tree();
    let inode = |child: &Child| Some(child.stdin.metadata().unwrap().ino());
    let sleeper = tree.spawn(&Command::new("sleep").arg("600")).unwrap();
    let reader = tree.spawn(&Command::new("cat")).unwrap();
    let deadline = Instant::now() + DEADLINE;
    while !tree.activity(inode(&reader)).reads_stdin {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(!tree.activity(inode(&sleeper)).reads_stdin);
}

#[test]
fn a_flush_delivers_everything_written_to_a_pipe_or_a_terminal() {
    for terminal_stdout in [false, true] {
        let tree = tree();
        let child =
            tree.spawn(&Command { terminal_stdout, ..shell("test -t 1; echo $?; seq 30000; sleep 600 &") }).unwrap();
        let seen = Arc::new(Mutex::new(Vec::<u8>::new()));
        let sink = seen.clone();
        let drain = Drain::start(vec![child.stdout], move |_, bytes| sink.lock().unwrap().extend(bytes)).unwrap();
        child.exit.wait();
        drain.flush(DEADLINE);
        let expected: String =
            [u32::from(!terminal_stdout)].into_iter().chain(1..=30000).map(|n| format!("{n}\n")).collect();
        assert!(*seen.lock().unwrap() == expected.as_bytes());
    }
}

#[test]
fn a_flush_waits_for_a_terminal_that_is_between_two_pieces() {
    let terminal = terminal::Terminal::open().unwrap();
    let seen = Arc::new(Mutex::new(0));
    let sink = seen.clone();
    let drain = Drain::start(vec![terminal.ours], move |_, bytes| *sink.lock().unwrap() += bytes.len()).unwrap();
    let mut program = File::from(terminal.theirs);
    for round in 1..=10_000 {
        program.write_all(&[b'x'; 10_000]).unwrap();
        drain.flush(DEADLINE);
        assert_eq!(*seen.lock().unwrap(), round * 10_000);
    }
}

#[test]
fn dropping_a_drain_ends_its_thread_while_the_pipe_is_open() {
    let (reader, _writer) = std::io::pipe().unwrap();
    let (held, released) = crossbeam_channel::unbounded();
    drop(Drain::start(vec![reader.into()], move |index, _| held.send(index).unwrap()).unwrap());
    assert!(released.recv_timeout(DEADLINE).unwrap_err().is_disconnected());
}

#[test]
fn an_acceptor_serves_until_it_is_dropped() {
    let folder = PrivateDir::new().unwrap();
    let socket = folder.path().join("socket");
    let (tcp, port) = Listener::loopback().unwrap();
    let unix = Listener::local(&socket).unwrap();
    for (listener, address) in [(tcp, Address::Tcp("127.0.0.1".into(), port)), (unix, Address::Local(socket))] {
        let (accepted, streams) = crossbeam_channel::unbounded();
        let acceptor = Acceptor::start(listener, move |stream| accepted.send(stream).unwrap()).unwrap();
        let mut client = address.connect(DEADLINE).unwrap();
        client.write_all(b"hello").unwrap();
        let mut stream = streams.recv_timeout(DEADLINE).unwrap();
        assert!(!tree().admits(&stream));
        client.shutdown();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        assert_eq!(text, "hello");
        drop(acceptor);
        assert!(streams.recv_timeout(DEADLINE).unwrap_err().is_disconnected());
    }
}

#[test]
fn a_socket_is_traced_to_its_user_and_process() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let local = listener.local_addr().unwrap();
    assert!(listening_ports(std::process::id()).contains(&local.port()));
    let client = TcpStream::connect(local).unwrap();
    assert_eq!(peer_uid(local, listener.accept().unwrap().1), Some(uid()));
    assert!(!listening_ports(std::process::id()).contains(&client.local_addr().unwrap().port()));

    let tree = tree();
    let script = format!("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{}; read'; true", local.port());
    let _child = tree.spawn(&shell(&script)).unwrap();
    let (stream, peer) = listener.accept().unwrap();
    let stream = Stream::from(stream);
    assert!(tree.admits(&stream));
    tree.kill();
    assert_eq!(peer_uid(local, peer), None);
}

#[test]
fn a_private_folder_is_closed_to_others_and_removed() {
    let folder = PrivateDir::new().unwrap();
    let (path, file) = (folder.path().to_owned(), folder.path().join("file"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(create_private(&file).unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(open_regular(&file).is_ok() && open_regular(&path).is_err());
    drop(folder);
    assert!(!path.exists());
}
