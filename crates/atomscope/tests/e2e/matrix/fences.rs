//! `__builtin_amdgcn_fence` at every order and scope: a message passed through a relaxed flag.

use std::collections::BTreeSet;

use atomscope_atomics::Order;

use crate::harness::Program;

/// Each scope's name, and the farthest reader of work-item 0 that it covers.
const SCOPES: [(&str, usize); 4] = [("wavefront", 31), ("workgroup", 63), ("agent", 64), ("", 64)];
const ORDERS: [(Order, Order); 3] =
    [(Order::Release, Order::Acquire), (Order::AcqRel, Order::AcqRel), (Order::SeqCst, Order::SeqCst)];

/// One kernel a line. The program's argument moves each reader that much farther away.
fn program() -> Program {
    let (mut kernels, mut launches) = (String::new(), String::new());
    for (scope, reader) in SCOPES {
        for (release, acquire) in ORDERS {
            let name = format!("pass_{release}_{scope}");
            let fence = |order: Order| {
                format!("__builtin_amdgcn_fence(__ATOMIC_{}, \"{scope}\");", order.name().to_uppercase())
            };
            kernels += &format!(
                "__global__ void {name}(int *cells, unsigned reader) {{ unsigned item = blockIdx.x * 64 + threadIdx.x; \
                 if (item == 0) {{ cells[0] = 42; {} atomicExch(cells + 1, 1); }} \
                 if (item == reader) {{ while (!atomicOr(cells + 1, 0)) {{}} {} cells[2] = cells[0]; }} }}\n",
                fence(release),
                fence(acquire),
            );
            launches += &format!("wrong += !arrives({name}, {reader} + atoi(argv[1]));\n");
        }
    }
    let text = format!(
        "#include <hip/hip_runtime.h>\n#include <cstdlib>\n{kernels}
        bool arrives(void (*kernel)(int *, unsigned), unsigned reader) {{
            int *device, cells[3] = {{}};
            if (hipMalloc(&device, sizeof cells) || hipMemset(device, 0, sizeof cells)) return false;
            kernel<<<2, 64>>>(device, reader);
            return !hipMemcpy(cells, device, sizeof cells, hipMemcpyDeviceToHost) && cells[2] == 42;
        }}
        int main(int, char **argv) {{ int wrong = 0;\n{launches}return wrong; }}\n"
    );
    Program::text("fences.hip", &text).flags(["--target", "gfx1100"])
}

#[test]
fn a_message_arrives_within_the_scope() {
    program().args([0]).run().exits(0);
}

#[test]
fn the_checker_sees_each_scope_end_where_it_should() {
    program().args([0]).check().clean();
    let outcome = program().args([1]).check();
    let kernels: BTreeSet<_> =
        outcome.findings().iter().map(|finding| finding["kernel"].as_str().unwrap().to_owned()).collect();
    let narrow = ["wavefront", "workgroup"]
        .iter()
        .flat_map(|scope| ORDERS.map(|(order, _)| format!("pass_{order}_{scope}")));
    assert_eq!(kernels, narrow.collect(), "{outcome}");
    assert!(outcome.kinds().iter().all(|kind| *kind == "narrow-scope"), "{outcome}");
}
