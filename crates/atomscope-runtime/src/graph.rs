//! Launching a graph: commands that only its edges order, and memory that its nodes allocate.
//!
//! A CPU device runs each node as soon as its edges allow, and a check knows of no other order. A GPU runs the nodes
//! in the launching stream, in the order in which they are added, which is one legal order.

use crate::driver::NodeLinks;
use crate::sums::Turn;
use crate::{
    Allocation, Command, Declaration, Device, Event, Grain, HostStack, MemoryKind, RangeEvent,
    RangeEventKind, Result, Stream, StreamKind,
};

/// What a finding says of a node.
#[derive(Clone)]
pub struct NodeOrigin {
    /// Tells executable graphs apart.
    pub graph: u64,
    /// The host's call that made the node.
    pub stack: HostStack,
    pub is_captured: bool,
}

/// A node of one [`GraphLaunch`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NodeId(usize);

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: NodeId,
    /// Both nodes are kernels, and the second is a [dependent launch](crate::Launch::is_dependent) of the first.
    pub is_programmatic: bool,
}

/// A graph that is being submitted, each node after those that it follows.
pub struct GraphLaunch<'a> {
    stream: &'a Stream,
    /// Where the graph starts in the stream. A GPU needs neither this nor the nodes' events.
    start: Option<Event>,
    /// Each node's event, and whether another node follows it.
    nodes: Vec<(Option<Event>, bool)>,
}

impl<'a> GraphLaunch<'a> {
    pub fn begin(stream: &'a Stream) -> Result<Self> {
        let start = (!stream.device.is_gpu()).then(|| stream.record()).transpose()?;
        Ok(Self { stream, start, nodes: Vec::new() })
    }

    /// Adds a node, which also follows the `awaited` event from outside the graph.
    ///
    /// # Safety
    /// As for [`Stream::submit`].
    pub unsafe fn add(
        &mut self,
        mut command: Command,
        edges: &[Edge],
        awaited: Option<Event>,
        origin: Option<NodeOrigin>,
    ) -> Result<NodeId> {
        let mut links = NodeLinks { after: Vec::from_iter(awaited), primaries: Vec::new(), origin };
        links.after.extend(self.start.clone().filter(|_| edges.is_empty()));
        for edge in edges {
            let (event, is_followed) = &mut self.nodes[edge.from.0];
            *is_followed = true;
            if edge.is_programmatic { &mut links.primaries } else { &mut links.after }.extend(event.clone());
        }
        if let Command::Launch(launch) = &mut command {
            // A GPU's stream can overlap a kernel only with the one just ahead of it.
            let is_just_ahead = |edge: &Edge| edge.from.0 + 1 == self.nodes.len();
            launch.is_dependent = match self.stream.device.is_gpu() {
                true => matches!(edges, [edge] if edge.is_programmatic && is_just_ahead(edge)),
                false => !links.primaries.is_empty(),
            };
        }
        let kernel = if let Command::Launch(launch) = &command { Some(launch.kernel.clone()) } else { None };
        let device = kernel.as_ref().map_or(&self.stream.device, |kernel| kernel.module().device());
        let event = if *device == self.stream.device {
            self.wait_if_driver_would_not(&command)?;
            self.stream.submit_node(command, links)?
        } else {
            self.submit_elsewhere(device, command, links)?
        };
        self.nodes.push((event, false));
        Ok(NodeId(self.nodes.len() - 1))
    }

    /// A GPU's driver reads pageable memory when it is given the copy, but an awaited one reads it when its turn comes.
    fn wait_if_driver_would_not(&self, command: &Command) -> Result<()> {
        match command {
            Command::Copy(copy) if copy.is_awaited && self.stream.device.is_gpu() => {
                self.stream.synchronize()
            }
            _ => Ok(()),
        }
    }

    fn submit_elsewhere(&self, device: &Device, command: Command, links: NodeLinks) -> Result<Option<Event>> {
        let other = device.create_stream(StreamKind::NonBlocking)?;
        if !device.is_gpu() {
            return other.submit_node(command, links);
        }
        other.wait_event(&self.stream.record()?)?;
        other.submit_node(command, links)?;
        self.stream.wait_event(&other.record()?).and(Ok(None))
    }

    /// The completion of the node that was added last.
    pub fn record(&self) -> Result<Event> {
        self.nodes.last().and_then(|(event, _)| event.clone()).map_or_else(|| self.stream.record(), Ok)
    }

    /// Makes the stream's later work follow every node, and gives that point.
    pub fn finish(self) -> Result<Event> {
        let ends = self.nodes.into_iter().filter_map(|(event, is_followed)| event.filter(|_| !is_followed));
        match self.start {
            Some(_) => self.stream.queue.submit_after(Command::Marker, &Vec::from_iter(ends)),
            None => self.stream.record(),
        }
    }
}

impl Stream {
    fn submit_node(&self, command: Command, mut links: NodeLinks) -> Result<Option<Event>> {
        let command = self.prepare(command)?;
        let Some(turn) = Turn::of(&command, self) else { return self.queue.submit_node(command, links) };
        let mut own = None;
        turn.take(|earlier| {
            links.after.extend(earlier);
            own = self.queue.submit_node(command, links)?;
            own.clone().map_or_else(|| self.record(), Ok)
        })?;
        Ok(own)
    }
}

impl Device {
    /// Sets device memory aside for a graph's allocation node, whose address is the same in every launch. To a check
    /// it is allocated only from one [`Command::activating`] to the next [`Command::deactivating`].
    pub fn allocate_for_graph(&self, bytes: usize) -> Result<Allocation> {
        let allocation = self.allocate(bytes, MemoryKind::Device, Grain::Coarse)?;
        self.declare(allocation.address, bytes, Declaration::OfGraph);
        Ok(allocation)
    }
}

impl Command {
    pub fn activating(&Allocation { address, bytes, .. }: &Allocation) -> Self {
        Self::RangeEvent(RangeEvent { address, bytes, kind: RangeEventKind::Activation })
    }

    pub fn deactivating(&Allocation { address, bytes, .. }: &Allocation) -> Self {
        Self::RangeEvent(RangeEvent { address, bytes, kind: RangeEventKind::Deactivation })
    }
}
