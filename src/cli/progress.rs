//! A line of progress on standard error, on a terminal only.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::budget::{Budget, Progress};
use crate::report::figure;

/// Clears its line when dropped.
pub(crate) struct Spinner(ProgressBar);

impl Spinner {
    pub(crate) fn new(label: impl ToString) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
        let bar =
            ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear).with_prefix(label.to_string());
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar)
    }

    /// The same budget, reporting here.
    pub(crate) fn watch(&self, budget: &Budget) -> Budget {
        if self.0.is_hidden() {
            return budget.clone();
        }
        let bar = self.0.clone();
        budget.with_progress(Some(Arc::new(move |progress| bar.set_message(describe(progress)))))
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

fn describe(progress: Progress) -> String {
    let shown = |cost: Option<_>| cost.map_or("none".into(), figure::cost);
    match progress {
        Progress::Gap { objective, lower_bound } => {
            format!("best {}, bound {}", shown(objective), shown(lower_bound))
        }
        Progress::Layers { done, total } => format!("{done} of {total} distinct layers"),
    }
}
