//! Streams and memory on both CPU engines, with commands that need no compiler.

use std::sync::mpsc::{Sender, channel};

use atomscope_runtime::{
    CheckSettings, Command, Device, Error, Event, Fill, Grain, MemoryKind, Runtime, Settings, Stream,
    StreamKind, Transfer,
};

fn on_both_engines(test: impl Fn(&Device)) {
    for check in [None, Some(CheckSettings::default())] {
        let mut settings = Settings::default();
        settings.check = check;
        test(&Runtime::new(settings).cpu_devices().unwrap()[0]);
    }
}

fn submit(stream: &Stream, command: Command, after: &[Event]) -> Result<Event, Error> {
    // SAFETY: each test waits for its commands before their memory goes.
    unsafe { stream.submit_after(command, after) }
}

/// A command that lasts until the sender is dropped.
fn hold(stream: &Stream) -> (Sender<()>, Event) {
    let (sender, receiver) = channel();
    (sender, submit(stream, Command::Host(Box::new(move |_| _ = receiver.recv())), &[]).unwrap())
}

fn mark(stream: &Stream, after: &[Event]) -> Event {
    submit(stream, Command::Marker, after).unwrap()
}

#[test]
fn an_unordered_stream_follows_only_events() {
    on_both_engines(|device| {
        let stream = device.create_stream(StreamKind::Unordered).unwrap();
        let (release, held) = hold(&stream);
        let follower = mark(&stream, std::slice::from_ref(&held));
        assert_eq!(mark(&stream, &[]).synchronize(), Ok(()));
        let everything = stream.record().unwrap();
        assert_eq!(mark(&stream, &[]).synchronize(), Ok(()));
        stream.wait_event(&held).unwrap();
        let gated = mark(&stream, &[]);
        assert!([&follower, &everything, &gated].iter().all(|event| event.query() == Err(Error::NotReady)));

        drop(release);
        assert_eq!(stream.synchronize(), Ok(()));
        assert!([follower, everything, gated].iter().all(|event| event.seconds_since(&held).unwrap() >= 0.0));
    });
}

#[test]
fn only_blocking_streams_follow_the_default_stream() {
    on_both_engines(|device| {
        let (release, _) = hold(&device.default_stream().unwrap());
        let blocked = mark(&device.create_stream(StreamKind::Blocking).unwrap(), &[]);
        assert_eq!(mark(&device.create_stream(StreamKind::NonBlocking).unwrap(), &[]).synchronize(), Ok(()));
        assert_eq!(blocked.query(), Err(Error::NotReady));
        drop(release);
        assert_eq!((device.synchronize(), blocked.query()), (Ok(()), Ok(())));
    });
}

#[test]
fn a_long_backlog_finishes_without_recursion() {
    on_both_engines(|device| {
        let stream = device.default_stream().unwrap();
        let (release, _) = hold(&stream);
        let last = (0..50_000).fold(mark(&stream, &[]), |_, _| mark(&stream, &[]));
        drop(release);
        assert_eq!(last.synchronize(), Ok(()));
    });
}

#[test]
fn fills_repeat_their_pattern_and_stay_in_bounds() {
    on_both_engines(|device| {
        let stream = device.default_stream().unwrap();
        let address = device.allocate(15, MemoryKind::Device, Grain::Coarse).unwrap().address;
        let mut text = [0u8; 15];
        submit(&stream, Command::Fill(Fill::linear(address, 15, b"abc")), &[]).unwrap();
        let copy = Transfer::linear(text.as_mut_ptr() as usize, address, 15);
        submit(&stream, Command::Copy(copy), &[]).unwrap().synchronize().unwrap();
        assert_eq!(&text, b"abcabcabcabcabc");
        for fill in [Fill::linear(address + 3, 15, b"abc"), Fill::linear(address, 4, b"abc")] {
            assert!(matches!(submit(&stream, Command::Fill(fill), &[]), Err(Error::InvalidValue(_))));
        }
    });
}

#[test]
fn bad_allocations_and_frees_are_errors() {
    on_both_engines(|device| {
        assert_eq!(device.allocate(usize::MAX, MemoryKind::Device, Grain::Coarse), Err(Error::OutOfMemory));
        let block = device.allocate(100, MemoryKind::Managed, Grain::Fine).unwrap();
        assert_eq!(
            (device.allocation_at(block.address + 99), device.allocation_at(block.address + 100)),
            (Some(block), None)
        );
        // SAFETY: nothing uses the block.
        unsafe {
            assert_eq!(device.register(block.address + 50, 100, Grain::Fine), Err(Error::AlreadyRegistered));
            let outcomes = [1, 0, 0].map(|offset| device.free(block.address + offset));
            assert_eq!(outcomes, [Err(Error::InvalidPointer), Ok(()), Err(Error::InvalidPointer)]);
        }
    });
}
