//! `atomscope explain` and `atomscope targets`.

pub mod args;
mod emit;
mod explanation;
mod grid;
mod html;
mod json;
mod survey;
pub mod targets;
mod text;
mod unexplained;

use std::io;

use args::{ExplainArgs, Format};
use atomscope_atomics::Target;
use explanation::Explanation;

use crate::command::print;
use crate::compile;
use crate::failure::{Context, Result, say};
use crate::payload::Installation;
use crate::terminal::takes_color;

pub fn explain(args: &ExplainArgs) -> Result<u8> {
    if let Some(output) = &args.output {
        compile::protect_sources(output, &args.sources)?;
    }
    let mut targets = if args.targets.is_empty() { chips() } else { args.targets.clone() };
    targets.sort();
    targets.dedup();
    let wanted = emit::plan(&args.emit, &targets)?;

    let toolchain = Installation::open()?.toolchain;
    let mut explanation = Explanation::new(targets, &args.chip_flags);
    for source in survey::all(&toolchain, args, &explanation.targets)? {
        explanation.add(&source);
        explanation.notes.extend(unexplained::notes(&source));
    }
    explanation.sort(&args.sources);
    emit::fill(&toolchain, &mut explanation, &wanted)?;

    let text = match args.format {
        Format::Table => text::render(&explanation, args.output.is_none() && takes_color(io::stdout())),
        Format::Json => format!("{:#}", json::document(&explanation)),
        Format::Html => html::page(&explanation),
    };
    match &args.output {
        Some(path) => {
            std::fs::write(path, text + "\n").or_cannot(format_args!("write {}", path.display()))?
        }
        None if text.is_empty() => {}
        None => _ = print(&text)?,
    }
    for note in &explanation.notes {
        say(format_args!("atomscope: note: {}", grid::printable(note)));
    }
    Ok(0)
}

/// Every chip, once: dav-3101 is the older name of dav-3510.
fn chips() -> Vec<Target> {
    Target::ALL
        .iter()
        .copied()
        .filter(|&target| target.vendor().is_some() && target != Target::Dav3101)
        .collect()
}
