use super::{Spelling, orders, standard_form};
use crate::lowering::Primitive;
use crate::{Op, Operation, Order, Scope, Spaces, Type};

/// The functions of OpenCL C 2.0 and 3.0.
pub fn opencl(primitive: &Primitive) -> Spelling {
    let order = primitive.sufficient_order();
    let (scope_name, scope) = match primitive.sufficient_scope() {
        // `memory_scope_work_item` is for images only.
        Scope::Thread | Scope::Wave => ("memory_scope_sub_group", Scope::Wave),
        Scope::Group => ("memory_scope_work_group", Scope::Group),
        Scope::Cluster | Scope::Device => ("memory_scope_device", Scope::Device),
        Scope::System => ("memory_scope_all_svm_devices", Scope::System),
    };
    let atomic = match primitive {
        Primitive::Atomic(atomic) => atomic,
        Primitive::Fence(fence) => {
            let flags = match fence.spaces {
                Spaces::NONE => "0",
                Spaces::SHARED => "CLK_LOCAL_MEM_FENCE",
                Spaces::GLOBAL => "CLK_GLOBAL_MEM_FENCE",
                _ => "CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE",
            };
            let code = format!("atomic_work_item_fence({flags}, {}, {scope_name})", order_name(order));
            return Spelling::new(primitive, code, order, scope);
        }
    };
    let Operation { op, ty, .. } = atomic.operation;
    let exists = match (op, ty) {
        (Op::Nand | Op::Inc | Op::Dec, _) => false,
        (_, Type::F16) => !op.is_cas(),
        _ => matches!(ty, Type::I32 | Type::U32 | Type::I64 | Type::U64 | Type::F32 | Type::F64),
    };
    if !exists {
        return Spelling::lacking(atomic.operation)
            .remark_if(matches!(op, Op::Inc | Op::Dec), &format!("its atomic_{op} has no bound"));
    }
    let (name, arguments) = standard_form(op, "&e");
    let code = format!("atomic_{name}_explicit(p, {arguments}{}, {scope_name})", orders(atomic, order_name));
    Spelling::new(primitive, code, order, scope)
        .compare_nan(atomic.operation, false)
        .remark_if(ty == Type::F16 || ty.is_float() && !op.moves_bits(), "needs cl_ext_float_atomics")
        .remark_if(ty.bytes() == 8, "needs the cl_khr_int64 atomics extensions")
}

fn order_name(order: Order) -> String {
    format!("memory_order_{order}")
}
