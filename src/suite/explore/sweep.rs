//! Runs a sweep, and resumes it from its records.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::chip::{Network, Planner, effort};
use super::file::{self, SpaceFile};
use super::report;
use super::request::ExploreRequest;
use super::response::SweepResponse;
use super::results::Results;
use crate::api::{Input, switches};
use crate::budget::on_large_stack;
use crate::formats::map::hardware::edit::Key;
use crate::map::Hardware;
use crate::outcome::FORMAT;
use crate::report::figure::counted;
use crate::suite::batch::{Batch, guarded};
use crate::suite::hash::{input_hash, text_hash};
use crate::suite::journal::Journal;
use crate::suite::merge::gather;
use crate::suite::record_file::Entry;
use crate::sweep::front::{Front, Point};
use crate::sweep::record::{Obstacle, Record};
use crate::sweep::result::NAME;
use crate::sweep::space::{Chip, Space, Span};
use crate::sweep::survey::{Criterion, Standing, Survey};
use crate::{Error, Options};

/// A line of the record file: the space, or one chip.
#[derive(Serialize, Deserialize)]
struct Line {
    format: u32,
    /// A hash of all that decides a chip's plans, but for its own values and the runs' limits.
    setup: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    space: Option<Space>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chip: Option<Record>,
}

impl Entry for Line {
    const COMMAND: &str = NAME;

    fn format(&self) -> u32 {
        self.format
    }
}

/// A space whose files are read, or the record files of one.
///
/// ```
/// use tileplan::suite::{ExploreRequest, Sweep};
/// use tileplan::{Options, Status};
///
/// let layer = serde_json::json!({
///     "id": 0, "operator_type": "Gemm", "equation": "O[d][k]+=I[d][c]*W[c][k]",
///     "loop_dims": ["D", "C", "K"], "loop_sizes": [8, 16, 16],
///     "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
/// });
/// let space = serde_json::json!({
///     "hardware": "npu", "workloads": [{"input": [layer]}], "vary": {"array": ["4x4", "8x8"]},
/// });
/// let request = ExploreRequest { space: Some(space.into()), ..Default::default() };
/// let response = Sweep::new(&request, &Options::default())?.run(None)?;
/// assert_eq!(response.status(), Status::Optimal);
/// # Ok::<(), tileplan::Error>(())
/// ```
pub struct Sweep {
    request: ExploreRequest,
    options: Options,
    /// `None` where records are merged without their space.
    study: Option<Study>,
}

/// All that is needed to plan chips.
struct Study {
    space: Space,
    setup: String,
    chips: Vec<Chip>,
    /// By chip.
    areas: Vec<f64>,
    networks: Vec<Network>,
    inputs: Vec<Input>,
    criterion: Option<Criterion>,
    notes: Vec<String>,
}

/// By a chip's position in the space.
type Records = BTreeMap<usize, Record>;

impl Sweep {
    /// Reads the space, its hardware and its networks. Of `options`, the threads are the chips that are
    /// planned side by side, and the limits are those of each plan of each workload.
    ///
    /// # Errors
    /// With the line and key of everything that is at fault, or with a chip that cannot be built.
    pub fn new(request: &ExploreRequest, options: &Options) -> Result<Self, Error> {
        switches::require_known(options)?;
        let study = request.space.as_ref().map(|input| Study::read(input, request)).transpose()?;
        if study.is_none() && request.merge.is_empty() {
            return Err(Error::usage("a space is required"));
        }
        if study.is_none() && !request.rows_only {
            let message =
                "records hold no whole results, so a JSON result needs the space too: name it before --merge";
            return Err(Error::usage(message));
        }
        Ok(Self { request: request.clone(), options: options.clone(), study })
    }

    /// Every file that it reads, but for record files.
    pub fn inputs(&self) -> Vec<&Path> {
        self.study.iter().flat_map(|study| &study.inputs).filter_map(Input::path).collect()
    }

    /// A table of the chips with their areas.
    ///
    /// # Errors
    /// If there is no space.
    pub fn list(&self) -> Result<String, Error> {
        let study = self.study.as_ref().ok_or_else(|| Error::usage("--list needs a space"))?;
        let chips =
            study.order(&self.request).into_iter().sorted().map(|at| (&study.chips[at], study.areas[at]));
        Ok(report::list(&study.space, &chips.collect_vec(), &study.notes).to_text())
    }

    /// Plans the chips that the record file does not settle, and adds each to it as it ends. After an
    /// interrupt the response has the chips so far.
    ///
    /// # Errors
    /// If a record file cannot be read or written. A chip that fails is a row.
    pub fn run(&self, record_file: Option<&Path>) -> Result<SweepResponse, Error> {
        let is_merge = !self.request.merge.is_empty();
        let (mut journal, lines, mut notes) = if is_merge {
            let (lines, notes) = gather(&self.request.merge, record_file)?;
            (None, lines, notes)
        } else {
            let (journal, file) = record_file.map(Journal::open::<Line>).transpose()?.unzip();
            (journal, file.map(|file| file.records).unwrap_or_default(), Vec::new())
        };
        let Some(study) = &self.study else { return self.summarise(lines, notes) };
        let last_space = lines.iter().rfind(|line| line.space.is_some());
        let heading =
            Line { format: FORMAT, setup: study.setup.clone(), space: Some(study.space.clone()), chip: None };
        if let Some(journal) = journal.as_mut().filter(|_| json!(last_space) != json!(heading)) {
            journal.append(&heading)?;
        }
        let mut records = records_of(lines, &study.setup, &study.chips, &mut notes);
        let mut results = BTreeMap::new();
        if !is_merge {
            let (order, earlier) = (study.order(&self.request), study.front(&records));
            let is_open = |position: &usize| {
                records.get(position).is_none_or(|record| self.is_worth_a_retry(study, record, &earlier))
            };
            let open = order.iter().copied().filter(is_open).collect_vec();
            if open.len() < order.len() {
                notes.push(format!(
                    "resumed: the record file held {} already",
                    counted(order.len() - open.len(), "chip")
                ));
            }
            let batch =
                Batch { options: &self.options, width: 1, done: order.len() - open.len(), open: open.len() };
            self.plan(study, &batch, &open, journal.as_mut(), &mut records, &mut results)?;
        }
        // Records hold no whole results, so chips of the front that come from them are planned again.
        let mut replanned = Vec::new();
        while !self.request.rows_only && !self.options.interrupt.is_raised() {
            let members = study.front(&records).members.into_iter().map(|member| member.chip).unique();
            let open =
                members.filter(|chip| !results.contains_key(chip) && !replanned.contains(chip)).collect_vec();
            if open.is_empty() {
                break;
            }
            let batch = Batch { options: &self.options, width: 1, done: 0, open: open.len() };
            self.plan(study, &batch, &open, journal.as_mut(), &mut records, &mut results)?;
            replanned.extend(open);
        }
        let results = records.keys().map(|position| results.remove(position)).collect();
        let criterion = self.request.minimise.or(study.criterion);
        let survey =
            Survey::new(study.space.clone(), records.into_values().collect(), study.chips.len(), criterion);
        Ok(self.respond(survey, results, [study.notes.clone(), notes].concat()))
    }

    /// Records alone, under the last space that they name.
    fn summarise(&self, lines: Vec<Line>, mut notes: Vec<String>) -> Result<SweepResponse, Error> {
        let last = lines.iter().rev().find_map(|line| Some((line.setup.clone(), line.space.clone()?)));
        let (setup, space) = last.ok_or_else(|| Error::input("the record files hold no sweep"))?;
        let chips = space.chips()?;
        let records = records_of(lines, &setup, &chips, &mut notes).into_values().collect();
        Ok(self.respond(Survey::new(space, records, chips.len(), self.request.minimise), Vec::new(), notes))
    }

    fn respond(
        &self,
        survey: Survey,
        results: Vec<Option<Results>>,
        mut notes: Vec<String>,
    ) -> SweepResponse {
        let missing = survey.chip_count - survey.records.len();
        if missing > 0 {
            let cause = match self.request.shard {
                _ if self.options.interrupt.is_raised() => "the sweep was interrupted".into(),
                Some(shard) => format!("this is shard {shard}; --merge joins the shards' records"),
                None => "the records lack them".into(),
            };
            notes.push(format!("the front is without {} of the space: {cause}", counted(missing, "chip")));
        }
        let inputs = self.inputs().into_iter().chain(self.request.merge.iter().filter_map(Input::path));
        SweepResponse::new(
            survey,
            results,
            notes,
            inputs.filter_map(|path| path.canonicalize().ok()).collect(),
        )
    }

    fn is_worth_a_retry(&self, study: &Study, record: &Record, front: &Front) -> bool {
        let was_skipped = record.obstacle.is_none() && record.plans.len() < study.space.goals().len();
        match Standing::of(&study.space, record, front) {
            Standing::Failed(_) => true,
            Standing::Open => was_skipped || record.effort != effort(&self.options),
            Standing::Beaten(_) => self.request.no_skip,
            _ => false,
        }
    }

    /// Plans these chips, and replaces their records. `results` keeps those of the front alone.
    fn plan(
        &self,
        study: &Study,
        batch: &Batch,
        open: &[usize],
        journal: Option<&mut Journal>,
        records: &mut Records,
        results: &mut BTreeMap<usize, Results>,
    ) -> Result<(), Error> {
        // The cores go to chips side by side, and the sweep makes the plans with slack itself.
        let options = Options { threads: 1, progress: None, ..self.options.clone() }.without("slack-hint");
        let (space, networks) = (&study.space, &study.networks[..]);
        let planner = Planner { space, networks, options: &options, keeps_results: !self.request.rows_only };
        let replaced: Records = open.iter().filter_map(|position| records.remove_entry(position)).collect();
        let state = Mutex::new((study.front(records), results));
        let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
        let made = batch.run(journal, |index| {
            let (position, chip) = (open[index], &study.chips[open[index]]);
            let hardware = space.hardware(chip).ok()?;
            let is_ruled_out = |bounds: Point| {
                bounds.passed_limit(space, hardware.clock_mhz).is_some()
                    || !self.request.no_skip && lock().0.beater(bounds).is_some()
            };
            let planned = guarded(&options.interrupt, || planner.plan(chip, &hardware, is_ruled_out))?;
            let (record, own_results) = planned.unwrap_or_else(|error| {
                (
                    Record {
                        obstacle: Some(Obstacle::Error(error.to_string())),
                        ..planner.blank(chip, &hardware)
                    },
                    Results::new(),
                )
            });
            let (front, results) = &mut *lock();
            front.add(space, position, &record);
            results.insert(position, own_results);
            results.retain(|&chip, _| front.has_chip(chip));
            Some(Line { format: FORMAT, setup: study.setup.clone(), space: None, chip: Some(record) })
        })?;
        records.extend(replaced);
        let positions: HashMap<String, usize> =
            open.iter().map(|&position| (study.chips[position].name(), position)).collect();
        records.extend(
            made.into_iter()
                .filter_map(|line| line.chip)
                .map(|record| (positions[&record.chip.name()], record)),
        );
        Ok(())
    }
}

/// The records that are of these chips under this setup. Of two for one chip the later counts, unless
/// it has fewer proved plans.
fn records_of(lines: Vec<Line>, setup: &str, chips: &[Chip], notes: &mut Vec<String>) -> Records {
    let positions: HashMap<String, usize> = chips.iter().map(Chip::name).zip(0..).collect();
    let (mut records, mut others) = (Records::new(), 0);
    let proved = |record: &Record| record.plans.iter().filter(|plan| plan.is_proved()).count();
    for line in lines {
        let Some(record) = line.chip else { continue };
        match positions.get(&record.chip.name()).filter(|_| line.setup == setup) {
            Some(position)
                if records.get(position).is_some_and(|earlier| proved(earlier) > proved(&record)) => {}
            Some(&position) => _ = records.insert(position, record),
            None => others += 1,
        }
    }
    if others > 0 {
        notes.push(format!(
            "left out: {} of other chips, hardware, workloads or settings",
            counted(others, "record")
        ));
    }
    records
}

impl Study {
    fn read(input: &Input, request: &ExploreRequest) -> Result<Self, Error> {
        let SpaceFile { space, requests, hardware_inputs, criterion, mut notes } =
            file::read(input, &request.edits.set)?;
        let in_file = |error: Error| error.in_file(input);
        let chips = space.chips().map_err(in_file)?;
        let figures =
            chips.iter().map(|chip| space.hardware(chip).map(|built| (built.area(), built.clock_mhz)));
        let (areas, clocks): (Vec<f64>, Vec<_>) = figures.collect::<Result<_, Error>>().map_err(in_file)?;
        require_clocks(&space, &clocks).map_err(in_file)?;

        let (mut networks, mut identities) = (Vec::new(), Vec::new());
        let mut inputs = [vec![input.clone()], hardware_inputs].concat();
        for (request, load) in requests.into_iter().zip(&space.workloads) {
            let (workload, mapping) = on_large_stack(|| request.read_network())?;
            request.problem(&workload, &space.bases[0], mapping.as_ref())?;
            let unnoted = Hardware { notes: Vec::new(), ..space.bases[0].clone() };
            let of_mapping =
                mapping.iter().flat_map(|mapping| mapping.for_network(&workload.layers, &unnoted).1);
            notes.extend(
                workload.notes.iter().cloned().chain(of_mapping).map(|note| format!("{}: {note}", load.name)),
            );
            // A file is known by its contents, wherever it lies.
            let own = [&request.workload].into_iter().chain(&request.mapping).cloned().collect_vec();
            let mut settings = json!(request);
            for (key, input) in
                ["workload", "mapping"].into_iter().zip(&own).filter(|(_, input)| input.path().is_some())
            {
                settings[key] = input_hash(&[input], &mut HashMap::new()).into();
            }
            identities.push(settings);
            inputs.extend(own);
            networks.push(Network { request, workload, mapping });
        }
        notes.extend(space.bases.iter().flat_map(|base| base.notes.clone()));
        notes.extend(free_parts(&space));
        let Space { bases, ties, scaling, workloads, slacks, limits, .. } = &space;
        let setup = json!([
            env!("CARGO_PKG_VERSION"),
            bases,
            ties,
            scaling,
            workloads,
            slacks,
            limits.latency,
            identities
        ]);
        Ok(Self {
            setup: text_hash(&setup.to_string()),
            space,
            chips,
            areas,
            networks,
            inputs,
            criterion,
            notes,
        })
    }

    /// The shard's chips: corners first, so that an early front spans the space, and then by area,
    /// since only a chip that is no larger can beat another.
    fn order(&self, request: &ExploreRequest) -> Vec<usize> {
        let key = |&position: &usize| {
            (!self.space.is_corner(&self.chips[position]), self.areas[position].to_bits())
        };
        let order = (0..self.chips.len()).sorted_by_cached_key(key).enumerate();
        order
            .filter(|&(turn, _)| request.shard.is_none_or(|shard| shard.has(turn)))
            .map(|(_, position)| position)
            .collect()
    }

    fn front(&self, records: &Records) -> Front {
        let mut front = Front::default();
        for (&position, record) in records {
            front.add(&self.space, position, record);
        }
        front
    }
}

/// Chips are compared by time if they have clocks, and otherwise by cycles.
fn require_clocks(space: &Space, clocks: &[Option<f64>]) -> Result<(), Error> {
    let spans = space.workloads.iter().map(|load| load.max_latency).chain([space.limits.latency]);
    let needs_time =
        space.limits.power.is_some() || spans.flatten().any(|span| matches!(span, Span::Seconds(_)));
    match (clocks.iter().any(Option::is_some), clocks.iter().any(Option::is_none)) {
        (true, true) => {
            Err(Error::input("some chips have a clock and some have none; give the space a `clock_mhz`"))
        }
        (false, _) if needs_time => Err(Error::input("a limit in seconds or watts needs a `clock_mhz`")),
        _ => Ok(()),
    }
}

/// Warnings of varied keys whose growth costs no area.
fn free_parts(space: &Space) -> Vec<String> {
    let is_free = |name: &&String| {
        space.bases.iter().any(|base| match base.key(name) {
            Ok(Key::Array | Key::Axis(_)) => base.mac_area == 0.0,
            Ok(Key::Lanes) => base.vector_unit.as_ref().is_some_and(|unit| unit.unit_area == 0.0),
            Ok(key @ Key::Memory(index, _)) if key.resizes(index) => {
                let memory = &base.memories[index];
                let rule = space.scaling.get(&memory.name).cloned().unwrap_or_default();
                match key.is_size() {
                    true => {
                        rule.table.is_empty()
                            && (memory.area == 0.0 || rule.exponents(base.is_top(index)).1 == 0.0)
                    }
                    false => rule.area_per_port_bit.is_none_or(|area| area == 0.0),
                }
            }
            _ => false,
        })
    };
    let warning = |name| {
        format!(
            "`{name}` is varied but costs no area, which favours its largest value; give it one in the hardware file or under `scale`"
        )
    };
    space.keys().into_iter().filter(is_free).map(warning).collect()
}
