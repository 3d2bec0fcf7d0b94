//! The float sums whose results depend on the order of their adds. They are a note in the summary, and no finding:
//! most programs that have them mean to.

use serde::{Deserialize, Serialize};

use crate::{Place, counted};

/// The JSON report has all.
const MOST_NAMED: usize = 4;

/// A line that has added a float to a cell in no fixed order with another add.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FloatSum {
    pub place: Place,
    /// The program uses the partial sum that the atomic returns.
    pub is_result_used: bool,
    /// It adds with a compare-exchange loop.
    pub is_in_loop: bool,
    /// Launches that nothing orders have added to one cell.
    pub spans_launches: bool,
}

impl FloatSum {
    /// Programs that are built from strings share a file name, so the text counts too.
    fn line(&self) -> (&str, u32, &str) {
        (&self.place.file, self.place.line, &self.place.text)
    }

    /// What makes it more than a launch's plain sum.
    fn marks(&self) -> Vec<&'static str> {
        let marks = [
            (self.is_result_used, "result used"),
            (self.is_in_loop, "compare-exchange loop"),
            (self.spans_launches, "between launches"),
        ];
        marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect()
    }

    fn named(&self) -> String {
        match self.marks().join(", ").as_str() {
            "" => self.place.to_string(),
            marks => format!("{} ({marks})", self.place),
        }
    }
}

/// Keeps the list in order, with one entry for each line.
pub(crate) fn add(sums: &mut Vec<FloatSum>, new: FloatSum) {
    match sums.binary_search_by(|sum| sum.line().cmp(&new.line())) {
        Err(position) => sums.insert(position, new),
        Ok(position) => {
            let sum = &mut sums[position];
            sum.place.column = sum.place.column.min(new.place.column);
            sum.is_result_used |= new.is_result_used;
            sum.is_in_loop |= new.is_in_loop;
            sum.spans_launches |= new.spans_launches;
        }
    }
}

pub(crate) fn note(sums: &[FloatSum]) -> Option<String> {
    if sums.is_empty() {
        return None;
    }
    let mut lines = sums.iter().take(MOST_NAMED).map(FloatSum::named).collect::<Vec<_>>().join(", ");
    if sums.len() > MOST_NAMED {
        lines += &format!(" and {} (--report lists them)", counted(sums.len() - MOST_NAMED, "more line"));
    }
    let advice = match sums.iter().all(|sum| sum.marks().is_empty()) {
        true => "`run --deterministic` can make such sums reproducible",
        false => "`run --deterministic` is for one launch's atomic adds whose results are unused",
    };
    Some(format!("the result depends on the order of the adds at {lines}; {advice}"))
}
