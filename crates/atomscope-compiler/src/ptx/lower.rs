//! Replaces the normal form with NVVM intrinsics and inline PTX.

use std::mem::offset_of;

use atomscope_atomics::{Order, Scope, Space};
use atomscope_image::abi::LaunchExtras;
use atomscope_image::{Manifest, Manner, Reduction, Site, SiteKind, WaveOp};

use super::atomics::{self, fence};
use super::cluster;
use super::entry::EXTRA;
use crate::form::{Marker, Query, WaveCall, involves_cluster};
use crate::ir::{Builder, Opcode, Type, Value};

pub fn run(function: Value, manifest: &Manifest, uses_clusters: bool) {
    // Waves that have met a bare barrier at different places go on to meet the others at different places too.
    let has_unaligned_barriers = Marker::all_in(function).any(|(_, marker)| {
        let Marker::Barrier { site, .. } = marker else { return false };
        manifest
            .sites
            .get(site as usize)
            .is_some_and(|site| !matches!(site.manner, Manner::Ordinary | Manner::Cluster(_)))
    });
    for (call, marker) in Marker::all_in(function) {
        let builder = &Builder::before(call);
        let site_at = |site: u32| &manifest.sites[site as usize];
        let result = match marker {
            Marker::Barrier { site, predicate, .. } if involves_cluster(call) => {
                let Manner::Cluster(step) = site_at(site).manner else {
                    unreachable!("a barrier of cluster scope names its step")
                };
                Some(cluster::barrier(builder, step, predicate))
            }
            // LLVM's own `mapa` promises not to capture its pointer, and so could hide that the memory is reachable.
            Marker::MapToRank { pointer, rank } => Some(builder.assembly(
                Type::pointer(),
                "mapa.u64 $0, $1, $2;",
                &["=l", "l", "r"],
                &[pointer, rank],
            )),
            Marker::RankOf(pointer) => Some(builder.intrinsic("llvm.nvvm.getctarank", &[], &[pointer])),
            Marker::Atomic(atomic) => {
                Some(atomics::lower(builder, atomic, atomic.described(&manifest.sites), manifest.target))
            }
            Marker::Fence { site, .. } => {
                if let SiteKind::Fence { order, scope } = site_at(site).kind {
                    fence(builder, order.unwrap_or(Order::SeqCst), scope.unwrap_or(Scope::System));
                }
                None
            }
            Marker::Barrier { predicate, scope, .. } => {
                // PTX calls a barrier aligned if all threads meet at the same instruction.
                let any_meets_any = manifest.language.rules().may_meet_at_different_barriers;
                let is_aligned = !any_meets_any && !has_unaligned_barriers;
                // A barrier that counts must not meet one that does not.
                barrier(builder, (call.is_used() || any_meets_any).then_some(predicate), scope, is_aligned)
            }
            Marker::Wave(wave_call) => {
                Some(builder.resize(wave(builder, wave_call, site_at(wave_call.site)), 64))
            }
            Marker::Query { query, dimension } => {
                Some(builder.resize(answer(builder, query, dimension as usize), 64))
            }
            Marker::SpaceOf(pointer) => {
                let otherwise_if = |otherwise, (name, space): (&str, Space)| {
                    let lies_there =
                        builder.intrinsic(&format!("llvm.nvvm.isspacep.{name}"), &[], &[pointer]);
                    builder.select(lies_there, Value::u32(space as u32), otherwise)
                };
                let spaces = [("shared", Space::Shared), ("local", Space::Private)];
                let peers = uses_clusters.then_some(("shared.cluster", Space::Generic));
                Some(peers.into_iter().chain(spaces).fold(Value::u32(Space::Global as u32), otherwise_if))
            }
            Marker::Sleep(nanoseconds) => {
                Some(builder.assembly(Type::void(), "nanosleep.u32 $0;", &["r"], &[nanoseconds]))
            }
            Marker::Trap { site, assertion } => {
                trap(builder, assertion, site_at(site), manifest);
                None
            }
            Marker::Opaque(pointer) => Some(pointer),
            Marker::Unsupported(_) => None,
        };
        call.replace_with(result.unwrap_or(call));
    }
}

fn answer(builder: &Builder, query: Query, dimension: usize) -> Value {
    let register = |name: &str| builder.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}"), &[], &[]);
    let along = |name: &str| register(&format!("{name}.{}", ["x", "y", "z"][dimension]));
    let extra = |offset: usize| builder.call_named(Type::int(64), EXTRA, &[Value::u32(offset as u32 / 8)]);
    match query {
        Query::LocalId => along("tid"),
        Query::GroupId => along("ctaid"),
        Query::GroupSize => along("ntid"),
        Query::GroupCount => along("nctaid"),
        Query::GlobalOffset => extra(offset_of!(LaunchExtras, global_offset) + 8 * dimension),
        Query::Dimensions => extra(offset_of!(LaunchExtras, dimensions)),
        Query::GridCell => extra(offset_of!(LaunchExtras, grid_cell)),
        Query::Ascend => extra(offset_of!(LaunchExtras, ascend) + 8 * dimension),
        Query::Lane => register("laneid"),
        Query::DynamicSharedBytes => register("dynamic_smem_size"),
        Query::Clock if dimension as u32 == Query::IN_NANOSECONDS => register("globaltimer"),
        Query::ClusterSize => along("cluster.nctaid"),
        Query::ExplicitCluster => builder.intrinsic("llvm.nvvm.is_explicit_cluster", &[], &[]),
        Query::Clock => register("clock64"),
    }
}

fn barrier(builder: &Builder, predicate: Option<Value>, scope: Value, is_aligned: bool) -> Option<Value> {
    let scope = scope.as_int().and_then(|number| Scope::from_number(number as u32)).unwrap_or(Scope::System);
    let wider_fence = || {
        if scope > Scope::Cluster {
            fence(builder, Order::AcqRel, scope);
        }
    };
    wider_fence();
    let count = match predicate {
        Some(predicate) => {
            let name = if is_aligned { "bar" } else { "barrier" };
            let text = format!(
                "{{ .reg .pred holds; setp.ne.u32 holds, $1, 0; {name}.red.popc.u32 $0, 0, holds; }}"
            );
            let count = builder.assembly(Type::int(32), &text, &["=r", "r"], &[predicate]);
            count.add_attribute("convergent");
            Some(count)
        }
        None => {
            let name = if is_aligned { "aligned.all" } else { "all" };
            builder.intrinsic(&format!("llvm.nvvm.barrier.cta.sync.{name}"), &[], &[Value::u32(0)]);
            None
        }
    };
    wider_fence();
    count
}

fn wave(builder: &Builder, call: WaveCall, site: &Site) -> Value {
    let SiteKind::Wave { op, masked } = site.kind else { unreachable!("a wave call names a wave site") };
    let nvvm =
        |name: &str, arguments: &[Value]| builder.intrinsic(&format!("llvm.nvvm.{name}"), &[], arguments);
    let mask = if masked { builder.resize(call.mask, 32) } else { nvvm("activemask", &[]) };
    let is_narrow =
        call.value.is_op(Opcode::LLVMZExt) || call.value.as_int().is_some_and(|value| value >> 32 == 0);
    let is_narrow = is_narrow && call.value.operands().iter().all(|inner| inner.ty().int_bits() <= Some(32));
    match op {
        WaveOp::Sync | WaveOp::Reconverge | WaveOp::Together | WaveOp::Fence => {
            nvvm("bar.warp.sync", &[mask]);
            Value::u64(0)
        }
        WaveOp::NamedBarrier => unreachable!("a GPU gets the statement as it was written"),
        WaveOp::Shuffle => {
            const WHOLE_WARP: u32 = 31;
            let shuffle = |half| {
                let arguments = [mask, builder.resize(half, 32), call.lane, Value::u32(WHOLE_WARP)];
                builder.resize(nvvm("shfl.sync.idx.i32", &arguments), 64)
            };
            let (low, shift) = (shuffle(call.value), Value::u64(32));
            if is_narrow {
                low
            } else {
                builder.or(low, builder.shl(shuffle(builder.lshr(call.value, shift)), shift))
            }
        }
        WaveOp::Reduce => {
            let reduction = Reduction::ALL[call.lane.as_int().unwrap_or_default() as usize];
            let (text, value) =
                (format!("redux.sync.{} $0, $1, $2;", reduction.name()), builder.resize(call.value, 32));
            let result =
                builder.assembly_on_registers(Type::int(32), &text, &["=r", "r", "r"], &[value, mask]);
            result.add_attribute("convergent");
            result
        }
        WaveOp::Matrix | WaveOp::Warpgroup => unreachable!("only CPU code has it"),
        WaveOp::Ballot => nvvm("vote.ballot.sync", &[mask, builder.nonzero(call.value)]),
        WaveOp::Match if is_narrow => nvvm("match.any.sync.i32", &[mask, builder.resize(call.value, 32)]),
        WaveOp::Match => nvvm("match.any.sync.i64", &[mask, call.value]),
    }
}

fn trap(builder: &Builder, assertion: Value, site: &Site, manifest: &Manifest) {
    if !assertion.is_zero() {
        let path = manifest.files.get(site.location.file as usize).map_or("", |file| &file.path);
        let arguments = [
            assertion,
            builder.text(path),
            Value::u32(site.location.line),
            builder.text("kernel"),
            Value::u64(1),
        ];
        builder.call_named(Type::void(), "__assertfail", &arguments);
    }
    builder.intrinsic("llvm.trap", &[], &[]);
}
