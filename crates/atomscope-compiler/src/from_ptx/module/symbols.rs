//! Declares the modules' variables and functions, and links each name to its definition.

use std::collections::HashMap;
use std::rc::Rc;

use super::super::calls::{result_type, system_call};
use super::super::parse::{Parsed, SyntaxError, shortened};
use super::super::registers::{Symbol, Symbols, passed_as};
use super::super::syntax::{Declaration, Initial, StateSpace};
use super::parse::{Function, Unit, Visibility};
use crate::form::GRID_CONSTANT;
use crate::ir::{Linkage, Module, Type, Value, address_space};
use crate::normalise::CLUSTER_DIMS;

/// The most bytes of a variable whose values are spelled out.
const MOST_INITIALISED_BYTES: u64 = 1 << 28;

/// One module's view.
#[derive(Default)]
pub struct Linked<'a> {
    pub symbols: Rc<Symbols>,
    /// The functions whose bodies it gives.
    pub definitions: Vec<(Value, &'a Function)>,
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Variable(&'a Declaration),
    Function(&'a Function),
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    unit: usize,
    line: u32,
    name: &'a str,
    visibility: Visibility,
    item: Item<'a>,
}

impl Entry<'_> {
    fn is_definition(&self) -> bool {
        match self.item {
            Item::Variable(_) => self.visibility != Visibility::Elsewhere,
            Item::Function(function) => function.body.is_some(),
        }
    }

    fn error<T>(&self, problem: &str) -> Parsed<T> {
        Err(SyntaxError { line: self.line, problem: format!("`{}` {problem}", shortened(self.name)) })
    }
}

fn entries(units: &[Unit]) -> Vec<Entry<'_>> {
    let mut all = Vec::new();
    for (unit, Unit { variables, functions, .. }) in units.iter().enumerate() {
        all.extend(variables.iter().map(|it| {
            let (name, item) = (&it.declaration.name, Item::Variable(&it.declaration));
            Entry { unit, line: it.line, name, visibility: it.visibility, item }
        }));
        all.extend(functions.iter().map(|it| Entry {
            unit,
            line: it.line,
            name: &it.name,
            visibility: it.visibility,
            item: Item::Function(it),
        }));
    }
    // LLVM renames the second symbol of a name, so those that others can ask for come first.
    all.sort_by_key(|entry| match entry.visibility {
        _ if !entry.is_definition() => 3,
        Visibility::Shared | Visibility::Elsewhere => 0,
        Visibility::Weak => 1,
        Visibility::Own => 2,
    });
    all
}

pub fn link(module: Module, units: &[Unit]) -> Parsed<Vec<Linked<'_>>> {
    let mut linked = Vec::from_iter(units.iter().map(|_| Linked::default()));
    let (mut public, mut variables) = (HashMap::<&str, Symbol>::new(), Vec::new());
    for entry in entries(units) {
        let Linked { symbols, definitions } = &mut linked[entry.unit];
        let symbols = Rc::make_mut(symbols);
        let is_public = entry.visibility != Visibility::Own;
        let symbol = match (symbols.get(entry.name), public.get(entry.name).filter(|_| is_public)) {
            (Some(_), _) if !entry.is_definition() => continue,
            (None, Some(&symbol)) if !entry.is_definition() || entry.visibility == Visibility::Weak => symbol,
            (None, None) => match entry.item {
                Item::Function(function) => {
                    let provided =
                        (!entry.is_definition()).then(|| system_call(module, entry.name)).flatten();
                    let declared = provided.unwrap_or_else(|| declare_function(module, function));
                    definitions.extend(entry.is_definition().then_some((declared, function)));
                    Symbol::Function(declared)
                }
                Item::Variable(declaration) => {
                    let (symbol, storage) = declare_variable(module, declaration, entry.is_definition());
                    variables.push((entry, declaration, storage));
                    symbol
                }
            },
            _ => return entry.error("is defined twice"),
        };
        symbols.insert(entry.name.into(), symbol);
        public.extend(is_public.then_some((entry.name, symbol)));
    }
    for (entry, declaration, storage) in variables.into_iter().filter(|(_, it, _)| !it.values.is_empty()) {
        match contents(declaration, &linked[entry.unit].symbols) {
            Ok(contents) if entry.is_definition() => storage.set_initializer(contents),
            Ok(_) => return entry.error("is `.extern`, and so can have no value"),
            Err(problem) => return entry.error(&problem),
        }
    }
    Ok(linked)
}

fn declare_function(module: Module, it: &Function) -> Value {
    let ty = |parameter: &Declaration| match parameter {
        _ if !it.is_kernel => passed_as(parameter),
        Declaration { length: Some(_), .. } | Declaration { is_pointer: true, bits: 64, .. } => {
            Type::pointer()
        }
        Declaration { is_float: true, bits, .. } => Type::float(*bits),
        Declaration { bits, .. } => Type::int(*bits),
    };
    let result = result_type(&Vec::from_iter(it.results.iter().map(passed_as)));
    let function =
        module.add_function(&it.name, result.function(&Vec::from_iter(it.parameters.iter().map(ty))));
    ["convergent", "nounwind"].into_iter().for_each(|attribute| function.add_attribute(attribute));
    if it.is_kernel {
        describe_kernel(function, it);
    } else if it.body.is_some() {
        function.set_linkage(Linkage::LLVMInternalLinkage);
    }
    function
}

fn describe_kernel(kernel: Value, it: &Function) {
    kernel.make_kernel();
    for (index, (parameter, declared)) in kernel.parameters().into_iter().zip(&it.parameters).enumerate() {
        let own_name = declared.name.strip_prefix(&it.name).and_then(|rest| rest.strip_prefix('_'));
        parameter.set_name(own_name.unwrap_or(&declared.name));
        if declared.length.is_some() {
            kernel.pass_by_value(index, Type::int(8).array(declared.bytes()), declared.alignment);
            // PTX cannot write a kernel's parameter. The compiler has made a copy where the source did.
            kernel.add_parameter_attribute(index, GRID_CONSTANT, 0);
        }
    }
    let numbers = |name: &str| it.directives.get(name);
    if let Some(sizes) = numbers("reqntid").or(numbers("maxntid")) {
        kernel.set_attribute_text(
            "nvvm.maxntid",
            &sizes.iter().copied().fold(1, u32::saturating_mul).to_string(),
        );
    }
    let text = |numbers: &Vec<u32>| Vec::from_iter(numbers.iter().map(u32::to_string)).join(",");
    if let Some(sizes) = numbers("reqnctapercluster").or(numbers("explicitcluster")) {
        kernel.set_attribute_text(CLUSTER_DIMS, &text(sizes));
    }
    if let Some(most) = numbers("maxclusterrank") {
        kernel.set_attribute_text("nvvm.maxclusterrank", &text(most));
    }
}

/// Also returns the variable that holds its first value, which for a managed one is another.
pub fn declare_variable(module: Module, it: &Declaration, is_defined: bool) -> (Symbol, Value) {
    let space = match it.space {
        StateSpace::Shared => address_space::SHARED,
        StateSpace::Constant => address_space::CONSTANT,
        _ => address_space::GLOBAL,
    };
    let add = |name: &str, ty: Type| {
        let variable = module.add_variable(name, ty, space);
        if is_defined && it.space == StateSpace::Shared {
            variable.set_initializer(ty.undefined());
            variable.set_linkage(Linkage::LLVMInternalLinkage);
        } else if is_defined {
            variable.set_initializer(ty.zero());
            variable.set_externally_initialized();
        }
        variable
    };
    if it.is_managed {
        // As clang has it: the runtime makes the storage from the second variable, and points the first to it.
        let holder = add(&it.name, Type::pointer_in(address_space::GLOBAL)).aligned(8);
        (Symbol::Managed(holder), add(&format!("{}.managed", it.name), layout(it)).aligned(it.alignment))
    } else {
        let variable = add(&it.name, layout(it)).aligned(it.alignment);
        (Symbol::Memory(variable), variable)
    }
}

/// A stretch of a variable's first value.
enum Part<'a> {
    Bytes(Vec<u8>),
    Address(&'a str, u64),
    Zeros(u64),
}

fn parts(it: &Declaration) -> Vec<Part<'_>> {
    let (mut parts, width) = (Vec::new(), it.bits.div_ceil(8) as usize);
    for value in &it.values {
        match (value, parts.last_mut()) {
            (Initial::Address { of, offset, byte: None | Some(0) }, _) => {
                parts.push(Part::Address(of, *offset))
            }
            (Initial::Address { .. }, _) => {}
            (Initial::Bits(bits), Some(Part::Bytes(bytes))) => {
                bytes.extend(&u128::from(*bits).to_le_bytes()[..width])
            }
            (Initial::Bits(bits), _) => {
                parts.push(Part::Bytes(u128::from(*bits).to_le_bytes()[..width].into()))
            }
        }
    }
    parts.push(Part::Zeros(it.bytes() - (it.values.len() * width) as u64));
    parts
}

fn constant(it: &Declaration, address: impl Fn(&str, u64) -> Result<Value, String>) -> Result<Value, String> {
    let field = |part| match part {
        Part::Bytes(bytes) => Ok(Value::bytes(&bytes)),
        Part::Address(of, offset) => address(of, offset),
        Part::Zeros(count) => Ok(Type::int(8).array(count).zero()),
    };
    Ok(Value::packed(&parts(it).into_iter().map(field).collect::<Result<Vec<_>, _>>()?))
}

fn layout(it: &Declaration) -> Type {
    match constant(it, |_, _| Ok(Type::pointer().zero())) {
        Ok(example) if !it.values.is_empty() => example.ty(),
        _ => Type::int(8).array(it.bytes()),
    }
}

/// The error goes on from the variable's name.
fn contents(it: &Declaration, symbols: &Symbols) -> Result<Value, String> {
    let bytes_of_addresses = it.values.iter().enumerate().filter_map(|(index, value)| match value {
        Initial::Address { byte, .. } => byte.map(|byte| (index, byte as usize)),
        Initial::Bits(_) => None,
    });
    let bytes_of_addresses = Vec::from_iter(bytes_of_addresses);
    let is_whole =
        |run: &[(usize, usize)]| run.iter().copied().eq((0..8).map(|byte| (run[0].0 + byte, byte)));
    if !bytes_of_addresses.chunks(8).all(is_whole) {
        return Err("holds only a part of an address, which is not supported".into());
    } else if it.bytes() > MOST_INITIALISED_BYTES {
        return Err("is too large to have a value".into());
    }
    constant(it, |name, offset| match symbols.get(name) {
        Some(Symbol::Memory(of) | Symbol::Function(of)) if of.ty().space() != address_space::SHARED => {
            Ok(of.cast_constant(Type::pointer()).moved_constant(offset))
        }
        _ => Err(format!("starts with the address of `{}`, which has none that is fixed", shortened(name))),
    })
}
