//! A line of progress on standard error, on a terminal only.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::report::figure;
use crate::{Options, Progress, ProgressSink};

/// Clears its line when dropped.
pub(crate) struct Spinner {
    bar: ProgressBar,
    /// What [`Progress::Runs`] counts.
    items: &'static str,
}

impl Spinner {
    pub(crate) fn new(label: impl ToString) -> Self {
        Self::counting(label, "runs")
    }

    pub(crate) fn counting(label: impl ToString, items: &'static str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
        let bar =
            ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear).with_prefix(label.to_string());
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bar, items }
    }

    /// The same options, reporting here.
    pub(crate) fn watch(&self, options: &Options) -> Options {
        if self.bar.is_hidden() {
            return options.clone();
        }
        let (bar, items) = (self.bar.clone(), self.items);
        let sink = ProgressSink::new(move |progress| bar.set_message(describe(progress, items)));
        Options { progress: Some(sink), ..options.clone() }
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn describe(progress: Progress, items: &str) -> String {
    let shown = |cost: Option<_>| cost.map_or("none".into(), figure::cost);
    match progress {
        Progress::Gap { objective, lower_bound } => {
            format!("best {}, bound {}", shown(objective), shown(lower_bound))
        }
        Progress::Layers { done, total } => format!("{done} of {total} distinct layers"),
        Progress::Runs { done, total } => format!("{done} of {total} {items}"),
    }
}
