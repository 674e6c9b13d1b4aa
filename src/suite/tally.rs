//! What records add up to: figures for each engine, and where engines disagree.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::record::{Claim, Ending, Record, one_for_each_run};
use crate::outcome::{FORMAT, disagreements};
use crate::{Engine, Status, Summary};

/// Shorter times are the clock's noise, and would swamp a ratio.
const LEAST_SECONDS: f64 = 1e-6;

/// The runs of one engine of one planner.
#[derive(Debug, Serialize)]
pub(crate) struct EngineTally {
    pub(crate) planner: String,
    pub(crate) engine: Engine,
    /// Set where the records hold the same runs under several limits, which are then kept apart.
    pub(crate) limits: Option<String>,
    pub(crate) runs: usize,
    /// Optimal or infeasible.
    pub(crate) proved: usize,
    /// With no plan and no proof.
    pub(crate) unknown: usize,
    /// Without a result.
    pub(crate) failed: usize,
    /// Over the runs with a plan and a bound.
    pub(crate) mean_gap: Option<f64>,
    pub(crate) seconds: f64,
    /// The geometric mean of a run's time over that of the fastest proof of its instance, for the
    /// runs that met no limit.
    pub(crate) time_ratio: Option<f64>,
    /// Of the proved runs, ascending.
    #[serde(skip)]
    pub(crate) proof_seconds: Vec<f64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Tally {
    format: u32,
    pub(crate) runs: usize,
    pub(crate) failed: usize,
    /// Results that failed the check.
    pub(crate) rejected: usize,
    /// Plans that do not fit their memory.
    pub(crate) not_fitting: usize,
    pub(crate) agree: bool,
    pub(crate) disagreements: Vec<String>,
    pub(crate) engines: Vec<EngineTally>,
}

impl Tally {
    /// Of a run that was recorded twice one record counts, but both must agree with the others.
    pub(crate) fn of(all_records: &[Record]) -> Self {
        let records = one_for_each_run(all_records);
        let disagreements = all_disagreements(all_records);
        Self {
            format: FORMAT,
            runs: records.len(),
            failed: records.iter().filter(|record| !record.has_result()).count(),
            rejected: records.iter().filter(|record| record.claim.status == Ending::Rejected).count(),
            not_fitting: records.iter().filter(|record| record.does_not_fit).count(),
            agree: disagreements.is_empty(),
            disagreements,
            engines: by_engine(&records),
        }
    }

    /// Whether every run has a checked result, every plan fits, and the engines agree.
    pub(crate) fn is_success(&self) -> bool {
        self.agree && self.failed == 0 && self.not_fitting == 0
    }
}

fn grouped<'a, K: Ord>(
    records: impl IntoIterator<Item = &'a Record>,
    key: impl Fn(&'a Record) -> K,
) -> BTreeMap<K, Vec<&'a Record>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for record in records {
        groups.entry(key(record)).or_default().push(record);
    }
    groups
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0, 0.0), |(count, sum), value| (count + 1, sum + value));
    (count > 0).then(|| sum / f64::from(count))
}

fn by_engine(records: &[&Record]) -> Vec<EngineTally> {
    let all = || records.iter().copied();
    let proofs = grouped(all().filter(|record| record.is_proved()), |record| record.id.instance());
    let fastest =
        |proofs: Vec<&Record>| proofs.iter().map(|proof| proof.seconds).fold(f64::INFINITY, f64::min);
    let fastest_proofs: BTreeMap<_, _> =
        proofs.into_iter().map(|(key, proofs)| (key, fastest(proofs))).collect();
    let log_time_ratio = |record: &&Record| {
        let fastest = fastest_proofs.get(&record.id.instance())?.max(LEAST_SECONDS);
        (record.has_result() && record.stopped_by.is_none())
            .then(|| (record.seconds.max(LEAST_SECONDS) / fastest).ln())
    };

    let repeats = grouped(all(), |record| (record.id.instance(), record.id.engine)).into_values();
    let under_several_limits: BTreeSet<_> =
        repeats.filter(|runs| runs.len() > 1).map(|runs| (&runs[0].id.planner, runs[0].id.engine)).collect();
    let groups = grouped(all(), |record| {
        let engine = (&record.id.planner, record.id.engine);
        (engine, under_several_limits.contains(&engine).then(|| record.id.limits()))
    });
    let tally = |(((planner, engine), limits), runs): (((&String, Engine), Option<_>), Vec<&Record>)| {
        let proofs = runs.iter().filter(|run| run.is_proved());
        let proof_seconds = proofs.map(|run| run.seconds).sorted_by(f64::total_cmp).collect_vec();
        EngineTally {
            planner: planner.clone(),
            engine,
            limits: limits.map(|_| describe_limits(runs[0])),
            runs: runs.len(),
            proved: proof_seconds.len(),
            unknown: runs.iter().filter(|run| run.claim.status == Ending::Result(Status::Unknown)).count(),
            failed: runs.iter().filter(|run| !run.has_result()).count(),
            mean_gap: mean(runs.iter().filter_map(|run| run.gap())),
            seconds: runs.iter().map(|run| run.seconds).sum(),
            time_ratio: mean(runs.iter().filter_map(log_time_ratio)).map(f64::exp),
            proof_seconds,
        }
    };
    groups.into_iter().map(tally).collect()
}

fn describe_limits(record: &Record) -> String {
    let work = record.id.work_limit.map(|work| format!("work {work}"));
    let threads = (record.id.threads > 1).then(|| format!("{} threads", record.id.threads));
    [Some(format!("{} s", record.id.time_limit)), work, threads].into_iter().flatten().join(", ")
}

fn all_disagreements(records: &[Record]) -> Vec<String> {
    let mut faults = Vec::new();
    // The defaults of a case, and so its problem, may differ between versions.
    for (((planner, case, _), _), runs) in grouped(records, |record| (record.id.problem(), &record.version)) {
        let mut by_layer = BTreeMap::<usize, Vec<(&Claim, Engine)>>::new();
        for run in &runs {
            for (index, layer) in run.layers.iter().enumerate() {
                by_layer.entry(index).or_default().push((layer, run.id.engine));
            }
        }
        let wholes = runs.iter().map(|run| (&run.claim, run.id.engine)).collect_vec();
        faults.extend(contradictions(&wholes).into_iter().map(|fault| format!("{planner} {case}: {fault}")));
        for claims in by_layer.values() {
            let name = claims[0].0.name.as_deref().unwrap_or(planner);
            faults.extend(
                contradictions(claims).into_iter().map(|fault| format!("{planner} {case}: {name}: {fault}")),
            );
        }
    }
    faults
}

/// If any two claims disagree, so do the best plan and either the greatest bound or a proof of
/// infeasibility. Thousands of seeds therefore need no comparison of all pairs.
fn contradictions(claims: &[(&Claim, Engine)]) -> Vec<String> {
    let results = claims.iter().filter_map(|(claim, engine)| claim.as_summary(*engine)).collect_vec();
    let best_plan = results.iter().filter(|result| result.objective.is_some());
    let best_plan = best_plan.reduce(|a, b| if b.objective < a.objective { b } else { a });
    let best_bound = results.iter().reduce(|a, b| if b.lower_bound > a.lower_bound { b } else { a });
    let infeasible = results.iter().find(|result| result.status == Status::Infeasible);
    let witnesses: Vec<&Summary> = [best_plan, best_bound, infeasible].into_iter().flatten().collect();
    disagreements(&witnesses).into_iter().unique().collect()
}
