//! Holds a run's standard output and error back until its turn.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Command;

use rustix::io::{Errno, ioctl_fionbio};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

use super::guard::identity;

/// A run that prints more goes alone.
const MOST_BYTES: usize = 16 << 20;

/// What a run has printed, for each of our own outputs.
pub struct Held(Vec<(File, Vec<u8>)>);

impl Held {
    pub fn print(self) -> io::Result<()> {
        self.0.into_iter().try_for_each(|(mut output, bytes)| output.write_all(&bytes))
    }
}

pub struct Capture {
    /// For each of `held`, until it ends.
    readers: Vec<Option<File>>,
    held: Held,
}

impl Capture {
    pub fn of(command: &mut Command) -> io::Result<Self> {
        let mut capture = Self { readers: Vec::new(), held: Held(Vec::new()) };
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let errors = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        // If both go to one place, their order among each other shows, and one stand-in keeps it.
        let is_one_place = identity(&output.metadata()?) == identity(&errors.metadata()?);
        let for_output = capture.stand_in_for(output)?;
        let for_errors = if is_one_place { for_output.try_clone()? } else { capture.stand_in_for(errors)? };
        command.stdout(for_output).stderr(for_errors);
        Ok(capture)
    }

    fn stand_in_for(&mut self, real: File) -> io::Result<OwnedFd> {
        // Programs buffer and colour their output otherwise on a terminal.
        let (reader, writer) = match real.is_terminal() {
            true => terminal_like(&real)?,
            false => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
        };
        ioctl_fionbio(&reader, true)?;
        self.readers.push(Some(reader.into()));
        self.held.0.push((real, Vec::new()));
        Ok(writer)
    }

    pub fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.readers.iter().flatten().map(File::as_fd)
    }

    /// Takes all that has been written so far.
    pub fn read(&mut self) -> io::Result<()> {
        for (reader, (_, bytes)) in self.readers.iter_mut().zip(&mut self.held.0) {
            let Some(file) = reader else { continue };
            match file.take((MOST_BYTES - bytes.len()) as u64).read_to_end(bytes) {
                _ if bytes.len() == MOST_BYTES => return Err(io::ErrorKind::FileTooLarge.into()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // A terminal ends with this error.
                Err(error) if Errno::from_io_error(&error) != Some(Errno::IO) => return Err(error),
                _ => *reader = None,
            }
        }
        Ok(())
    }

    pub fn into_held(self) -> Held {
        self.held
    }
}

/// The two ends of a terminal of the same size, which leaves the bytes as they are.
fn terminal_like(real: &File) -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let reader = openpt(flags)?;
    unlockpt(&reader)?;
    let writer = ioctl_tiocgptpeer(&reader, flags)?;
    let mut modes = tcgetattr(&writer)?;
    modes.make_raw();
    tcsetattr(&writer, OptionalActions::Now, &modes)?;
    tcsetwinsize(&writer, tcgetwinsize(real)?)?;
    Ok((reader, writer))
}
