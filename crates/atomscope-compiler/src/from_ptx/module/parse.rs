//! Reads the top level of modules: their headers, files, variables and functions.

use std::collections::HashMap;

use super::super::parse::{MOST_DEPTH, Parsed, Parser, Statement, shortened};
use super::super::syntax::{Declaration, StateSpace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Own,
    /// `.visible`
    Shared,
    /// `.weak` and `.common`: other modules may define it too.
    Weak,
    /// `.extern`
    Elsewhere,
}

/// One module. Each starts with `.version`.
#[derive(Debug, Default)]
pub struct Unit {
    pub files: HashMap<u32, String>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub pragmas: Vec<String>,
}

#[derive(Debug)]
pub struct Variable {
    pub line: u32,
    pub visibility: Visibility,
    pub declaration: Declaration,
}

#[derive(Debug)]
pub struct Function {
    pub line: u32,
    pub visibility: Visibility,
    pub is_kernel: bool,
    pub name: String,
    pub results: Vec<Declaration>,
    pub parameters: Vec<Declaration>,
    /// Such as `.maxntid`, each with its numbers.
    pub directives: HashMap<String, Vec<u32>>,
    /// Each statement with its line. A declaration has none.
    pub body: Option<Vec<(u32, Statement)>>,
}

pub fn units(text: &str) -> Parsed<Vec<Unit>> {
    let (mut parser, mut units) = (Parser::new(text), Vec::new());
    while units.is_empty() || parser.peek().is_some() {
        units.push(parser.unit()?);
    }
    Ok(units)
}

impl Parser<'_> {
    fn unit(&mut self) -> Parsed<Unit> {
        self.expect(".version")?;
        self.require("a version", |word| word.parse::<f32>().ok())?;
        self.expect(".target")?;
        self.name()?;
        while self.accept(",") {
            self.name()?;
        }
        if !self.accept(".address_size") || !self.accept("64") {
            return self.error("only PTX with `.address_size 64` is supported");
        }
        let mut unit = Unit::default();
        while self.peek().is_some_and(|word| word != ".version") {
            self.item(&mut unit)?;
        }
        Ok(unit)
    }

    fn item(&mut self, unit: &mut Unit) -> Parsed {
        if self.accept(".file") {
            unit.files.insert(self.count()?, self.string()?);
            self.skip_rest_of_line();
        } else if self.accept(".section") {
            // Debug information, of which `.loc` says all that we use.
            self.skip_past("}")?;
        } else if self.accept(".pragma") {
            unit.pragmas.extend(self.list(";", Self::string)?);
        } else if !self.accept(";") {
            let (line, visibility) = (self.line(), self.visibility());
            if self.is_at_declaration() {
                for declaration in self.declarations()? {
                    if matches!(
                        declaration.space,
                        StateSpace::Register | StateSpace::Parameter | StateSpace::Local
                    ) {
                        return self.error(format!(
                            "`{}` must be declared in a function",
                            shortened(&declaration.name)
                        ));
                    }
                    unit.variables.push(Variable { line, visibility, declaration });
                }
            } else {
                let function = self.function(line, visibility, unit)?;
                unit.functions.push(function);
            }
        }
        Ok(())
    }

    fn visibility(&mut self) -> Visibility {
        let understand = |word| match word {
            ".visible" => Some(Visibility::Shared),
            ".weak" | ".common" => Some(Visibility::Weak),
            ".extern" => Some(Visibility::Elsewhere),
            _ => None,
        };
        self.take_with(understand).unwrap_or(Visibility::Own)
    }

    fn function(&mut self, line: u32, visibility: Visibility, unit: &mut Unit) -> Parsed<Function> {
        let is_kernel = self.accept(".entry");
        if !is_kernel && !self.accept(".func") {
            return self.expected("a function or a variable");
        }
        let results = if is_kernel { Vec::new() } else { self.parameters()? };
        let (name, parameters) = (self.name()?, self.parameters()?);
        let mut directives = HashMap::new();
        while let Some(directive) = self.take_with(|word| word.strip_prefix('.')) {
            match directive {
                "pragma" => self.skip_past(";")?,
                "noreturn" | "explicitcluster" => _ = directives.insert(directive.into(), Vec::new()),
                "maxntid"
                | "reqntid"
                | "minnctapersm"
                | "maxnctapersm"
                | "maxnreg"
                | "reqnctapercluster"
                | "maxclusterrank"
                | "abi_preserve"
                | "abi_preserve_control" => {
                    let mut numbers = vec![self.count()?];
                    while self.accept(",") {
                        numbers.push(self.count()?);
                    }
                    directives.insert(directive.into(), numbers);
                }
                _ => {
                    return self.error(format!("the directive `.{}` is not supported", shortened(directive)));
                }
            }
        }
        let body = if self.accept(";") { None } else { Some(self.body(unit)?) };
        Ok(Function { line, visibility, is_kernel, name, results, parameters, directives, body })
    }

    fn parameters(&mut self) -> Parsed<Vec<Declaration>> {
        if self.accept("(") { self.list(")", Self::parameter) } else { Ok(Vec::new()) }
    }

    /// Without its outer braces.
    fn body(&mut self, unit: &mut Unit) -> Parsed<Vec<(u32, Statement)>> {
        self.expect("{")?;
        let (mut statements, mut depth) = (Vec::new(), 0);
        loop {
            if self.peek() == Some(".file") {
                self.item(unit)?;
                continue;
            }
            let line = self.line();
            let Some(statement) = self.statement()? else { continue };
            match statement {
                Statement::Close if depth == 0 => return Ok(statements),
                Statement::Close => depth -= 1,
                Statement::Open if depth == MOST_DEPTH => return self.error("braces are nested too deeply"),
                Statement::Open => depth += 1,
                _ => {}
            }
            statements.push((line, statement));
        }
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::super::super::words::Words;
    use super::*;

    const MODULE: &str = r#".version 8.0
.target sm_90, debug
.address_size 64
.extern .func (.param .b32 r) vprintf (.param .b64 f, .param .b64 a);
.global .align 4 .u32 table[2][2] = {{1}, {2, 3}};
.global .u64 second = generic(table) + 4;
.visible .entry k(.param .u64 .ptr .global .align 1 out) .maxntid 32, 1, 1
{
    .reg .b64 %rd<2>; .reg .pred p;
    .loc 1 2 3, function_name f, inlined_at 1 9 1
again:
    ld.param.u64 %rd1, [out+0];
    { .param .b32 r; @!p call.uni (r), vprintf, (%rd1, 0); }
    st.global.v2.f32 [%rd1+-8], {0f3F800000, 1.5};
    @p bra again;
}
.file 1 "a.cu"
.section .debug_str { .b8 0 }
"#;

    fn words() -> Vec<&'static str> {
        Words::new(MODULE).map(|word| word.text).collect()
    }

    /// What was read, but for the lines.
    fn meaning(text: &str) -> String {
        let [unit] = &units(text).unwrap()[..] else { panic!("one module") };
        let variables: Vec<_> = unit.variables.iter().map(|each| &each.declaration).collect();
        let bodies = unit.functions.iter().flat_map(|each| each.body.iter().flatten());
        format!("{variables:?} {:?}", bodies.map(|(_, statement)| statement).collect::<Vec<_>>())
    }

    proptest! {
        #[test]
        fn spaces_and_comments_change_nothing(gaps in prop::collection::vec(r" |\t\n|\r\n|/\* ; \*/| // \}\n", 50)) {
            let gap = |(index, word): (usize, &str)| match word {
                // Only the line's end closes this directive.
                "\"a.cu\"" => format!("{word}\n"),
                _ => format!("{word}{}", gaps[index % gaps.len()]),
            };
            let text: String = words().into_iter().enumerate().map(gap).collect();
            prop_assert_eq!(meaning(&text), meaning(MODULE));
        }

        #[test]
        fn a_damaged_module_is_read_or_blamed_on_a_line_after_its_sound_start(
            start in 0..words().len(),
            length in 0..6usize,
            replacement in prop::collection::vec(prop::sample::select(
                [words(), vec!["99999999999999999999", "4294967296", "\"", "é", "/*", "#", "<", "~"]].concat(),
            ), 0..4),
        ) {
            let mut damaged = words();
            damaged.splice(start..(start + length).min(damaged.len()), replacement);
            if let Err(error) = units(&damaged.join("\n")) {
                prop_assert!((start..=damaged.len().max(1)).contains(&(error.line as usize)), "{error:?}");
            }
        }

        #[test]
        fn any_depth_of_brackets_is_an_error(opener in r"[{(\[!~-]", is_in_body: bool) {
            let start = if is_in_body { ".entry k() { mov.b32 a," } else { ".global .b8 a[] =" };
            let text = format!(".version 8.0 .target sm_90 .address_size 64 {start} {}", opener.repeat(20_000));
            prop_assert!(units(&text).is_err());
        }
    }
}
