//! Races between the nodes of a graph, and those of programmatic dependent launches, in words.

use atomscope_checker::Cause;
use atomscope_image::Manner;

use super::races::Writer;
use crate::Site;
use crate::observation::{Command, GraphNode, RacedAccess, SourceSite};

impl<'a> Writer<'a> {
    /// The reason and the help, if a dependent launch has got ahead of a kernel before it.
    pub fn of_dependent_launch(self) -> Option<(String, String)> {
        let (earlier, later) = (self.race.earlier.in_words(), &self.race.later);
        let (name, at) = (later.command.name(), self.at(&later.site));
        let (wait, option) = (self.words.dependency_wait, self.words.dependent_launch);
        let overlap = format!(
            "`{name}` is a programmatic dependent launch, so it may start before {earlier} has ended"
        );
        // The wait most often belongs in the kernel itself, ahead of the call that leads to the access.
        let outermost =
            later.site.callers.last().filter(|caller| caller.is_users() && !later.site.is_wholly_in_library);
        let place = match outermost.filter(|caller| caller.line != later.site.place.line) {
            Some(caller) => format!(
                "the call at {}",
                self.at(&SourceSite { place: caller.clone(), ..later.site.clone() })
            ),
            None => format!("the access at {at}"),
        };
        Some(match self.race.cause {
            Cause::BeforeDependencyWait => (
                format!("{overlap}, and no {wait} comes before its access"),
                format!(
                    "call {wait} before {place}, in the same thread or ahead of a barrier that it passes; \
                     or launch `{name}` without {option}"
                ),
            ),
            Cause::ReadOnlyAfterDependencyWait => (
                format!("{overlap}, and the compiler may move a read-only load above {wait}"),
                match later.site.manner {
                    Manner::Restricted => {
                        format!("drop `__restrict__` from the parameter that {at} reads through")
                    }
                    _ => format!("use an ordinary load at {at}, and not `__ldg` or `ld.global.nc`"),
                },
            ),
            _ => return None,
        })
    }

    /// Launches of one executable graph follow each other, so two of its nodes that race are of one launch.
    fn nodes(self) -> Option<[&'a GraphNode; 2]> {
        let (earlier, later) = (self.race.earlier.node.as_deref()?, self.race.later.node.as_deref()?);
        (earlier.graph == later.graph && !self.race.same_command).then_some([earlier, later])
    }

    /// `None` unless the accesses are by two nodes of one graph, as for the next.
    pub(super) fn graph_reason(self) -> Option<String> {
        self.nodes()?;
        Some("they are by two nodes of one graph, and no path of edges leads from either to the other".into())
    }

    pub(super) fn graph_order(self) -> Option<String> {
        let nodes = self.nodes().filter(|_| !self.race.circumstances.commands_communicate)?;
        let commands = [&self.race.earlier.command, &self.race.later.command];
        let edge = match () {
            _ if commands.contains(&&Command::Free) => "a path of edges from each use to the free node",
            _ if commands.contains(&&Command::Allocation) => {
                "a path of edges from the allocation node to each use"
            }
            _ => "an edge from the node that should run first to the other",
        };
        let api = self.words.graph_prefix;
        Some(match nodes.iter().all(|node| node.is_captured) {
            true => format!(
                "the graph needs {edge}: capture both in one stream, or record an event after the first and make \
                 the other's stream wait for it (`{api}StreamWaitEvent`)"
            ),
            false => format!(
                "the graph needs {edge}: list it among that node's dependencies, or call `{api}GraphAddDependencies`"
            ),
        })
    }

    /// Where the host made the nodes. A copy's or a fill's access already has that line.
    pub(super) fn node_sites(self) -> impl Iterator<Item = Site> {
        [&self.race.earlier, &self.race.later].into_iter().filter_map(|access: &RacedAccess| {
            let node = access.node.as_deref()?;
            let verb = if node.is_captured { "captured" } else { "added to its graph" };
            let what = match &access.command {
                Command::Kernel(name) => format!("`{name}`"),
                Command::HostFunction => "the host function".into(),
                _ => return None,
            };
            Some(node.site.labelled(format!("the node of {what} is {verb} here")))
        })
    }
}
