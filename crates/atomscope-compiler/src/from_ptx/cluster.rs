//! Thread block clusters: their barrier, the addresses of other blocks' shared memory, and their special registers.

use atomscope_image::ClusterStep;

use super::addresses::{Window, shared_address, shared_pointer};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::wave::query;
use super::{Result, Unknown};
use crate::form::Query;
use crate::ir::{Opcode, Type, Value};

/// Has the kernel refused if the target's chip has no clusters.
pub fn require_clusters(step: &Step) {
    if !step.target.spec().has_cluster_scope {
        let what = format!("a thread block cluster on {}, which is no sm_90 or later,", step.target);
        step.marker(Type::void(), "unsupported", &[step.builder.text(&what)]);
    }
}

/// `barrier.cluster`, whose second word has been taken.
pub fn barrier(step: &Step, operands: &[Operand]) -> Result {
    require_clusters(step);
    let half = match (step.take_any(&["arrive", "wait"]), step.take_any(&["release", "relaxed", "acquire"])) {
        _ if !operands.is_empty() => return Err(Unknown),
        (Some("arrive"), None | Some("release")) => ClusterStep::Arrive,
        (Some("arrive"), Some("relaxed")) => ClusterStep::ArriveRelaxed,
        (Some("wait"), None | Some("acquire")) => ClusterStep::Wait,
        _ => return Err(Unknown),
    };
    step.marker(
        Type::int(32),
        "barrier_of_cluster",
        &[half as u32, step.take("aligned").into()].map(Value::u32),
    );
    Ok(())
}

/// `mapa` and `getctarank`.
pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    require_clusters(step);
    let (builder, window, ty) = (step.builder, Window::take(step), step.take_type()?);
    let pointer = |address| match window {
        Window::Generic if ty.bits == 64 => Ok(builder.generic(step.read(address, ty)?)),
        Window::Cluster => Ok(shared_pointer(step, step.read(address, PtxType::U32)?, window)),
        _ => Err(Unknown),
    };
    match (step.name, operands) {
        ("mapa", [to, address, rank]) => {
            let arguments = [pointer(address)?, step.read(rank, PtxType::U32)?];
            let mapped = step.marker(Type::pointer(), "map_to_rank", &arguments);
            let address = match window {
                Window::Generic => builder.address(mapped),
                _ => shared_address(builder, mapped, window),
            };
            step.write(to, ty, builder.resize(address, ty.bits))
        }
        ("getctarank", [to, address]) => {
            step.write(to, PtxType::U32, step.marker(Type::int(32), "rank_of", &[pointer(address)?]))
        }
        _ => Err(Unknown),
    }
}

/// Clusters tile the grid, so all but their size follows from a block's place in the grid.
pub fn special_register(step: &Step, name: &str) -> Result<Value> {
    require_clusters(step);
    let builder = step.builder;
    let word = |which, axis| builder.resize(query(step, which, axis), 32);
    let size = |axis| word(Query::ClusterSize, axis);
    let place = |axis| builder.binary(Opcode::LLVMURem, word(Query::GroupId, axis), size(axis));
    let in_clusters = |which, axis| builder.binary(Opcode::LLVMUDiv, word(which, axis), size(axis));
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    Ok(match (name, (0..).zip(["x", "y", "z"]).find(|each| each.1 == axis).map(|each| each.0)) {
        ("%cluster_nctaid", Some(axis)) => size(axis),
        ("%cluster_ctaid", Some(axis)) => place(axis),
        ("%clusterid", Some(axis)) => in_clusters(Query::GroupId, axis),
        ("%nclusterid", Some(axis)) => in_clusters(Query::GroupCount, axis),
        _ if !axis.is_empty() => return Err(Unknown),
        ("%cluster_ctarank", _) => (0..2)
            .rev()
            .fold(place(2), |outer, axis| builder.add(builder.mul(outer, size(axis)), place(axis))),
        ("%cluster_nctarank", _) => builder.mul(builder.mul(size(0), size(1)), size(2)),
        ("%is_explicit_cluster", _) => builder.nonzero(word(Query::ExplicitCluster, 0)),
        _ => return Err(Unknown),
    })
}
