//! Merges streams one choice at a time, with rocRoller's observers watching.

use super::clock::Clock;
use crate::schedule::graph::streams::{Graph, StepId};
use crate::schedule::model::instruction::{Counter, Instruction, PerCounter, PerKind};
use crate::schedule::model::peek::{Peek, RegisterFile, WaitQueue};
use crate::schedule::model::rules::CostFunction;
use crate::schedule::problem::{Plan, Problem, Ranked};
use crate::{Error, Planner};

/// A problem prepared for merging by hand: see [`Merger`].
pub struct Prepared<'a> {
    problem: &'a Problem,
    graph: Graph,
}

impl Problem {
    /// Prepares the problem for any number of [`Merger`]s.
    ///
    /// # Errors
    /// If the problem is not valid, or is a block.
    pub fn prepare_merge(&self) -> Result<Prepared<'_>, Error> {
        self.validate()?;
        if self.block.is_some() {
            return Err(Error::usage(
                "only independent streams can be merged by hand; read them with `Problem::read_independent`",
            ));
        }
        Ok(Prepared { problem: self, graph: Graph::new(self) })
    }
}

impl Prepared<'_> {
    /// A merge in which nothing has issued yet.
    pub fn merger(&self) -> Merger<'_> {
        Merger::new(self.problem, &self.graph)
    }
}

/// A merge under way, for writing a scheduler of your own.
///
/// ```
/// use tileplan::Planner;
/// use tileplan::schedule::{Class, CostFunction, Instruction, Machine, Problem, Stream};
///
/// let add = Stream::new("add", vec![Instruction::new(Class::Salu, "s0", "s1")?]);
/// let load = Stream::new("load", vec![Instruction::new(Class::VmemRead, "v0", "v1")?]);
/// let problem = Problem::new(Machine::read("gfx90a")?, vec![add, load])?;
/// let prepared = problem.prepare_merge()?;
/// let mut merger = prepared.merger();
/// while let Some(best) = merger.ranking(CostFunction::LinearWeighted)?.first() {
///     merger.issue(best.stream)?;
/// }
/// assert_eq!(merger.plan().order, [1, 0]);
/// assert_eq!(problem.check(&merger.plan())?.metrics.cycles, 75);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Merger<'a> {
    problem: &'a Problem,
    graph: &'a Graph,
    pub(crate) clock: Clock<'a>,
    queues: PerCounter<WaitQueue>,
    /// By step: its number in the queues that it has joined.
    operations: Vec<PerCounter<u32>>,
    files: PerKind<RegisterFile>,
    holder: Option<usize>,
}

impl<'a> Merger<'a> {
    pub(crate) fn new(problem: &'a Problem, graph: &'a Graph) -> Self {
        Self {
            problem,
            graph,
            clock: Clock::new(graph),
            queues: PerCounter::default(),
            operations: vec![PerCounter::default(); graph.steps.len()],
            files: PerKind::default(),
            holder: None,
        }
    }

    fn instruction(&self, step: StepId) -> &'a Instruction {
        &self.problem.streams[self.graph[step].stream].instructions[self.graph.position(step)]
    }

    fn next_step(&self, stream: usize) -> Option<StepId> {
        (stream < self.graph.streams.len()).then(|| self.clock.next_step(stream))?
    }

    fn wait_before(&self, step: StepId, counter: Counter) -> Option<u32> {
        let operation = self.operations[self.graph[step].awaits[counter]?.index()][counter];
        self.queues[counter].count_for(operation, self.problem.machine.counter_limits[counter])
    }

    fn peek_at(&self, step: StepId) -> Peek {
        let (instruction, machine) = (self.instruction(step), &self.problem.machine);
        let mut peek = Peek {
            nops: self.clock.nops_before(step),
            stall_cycles: self.clock.stall_cycles(step),
            delay_cycles: self.clock.delay_cycles(step),
            tail_cycles: self.graph[step].tail,
            registers: PerKind {
                scalar: self.files.scalar.peek(instruction.allocates.scalar, machine.registers.scalar),
                vector: self.files.vector.peek(instruction.allocates.vector, machine.registers.vector),
            },
            ..Peek::default()
        };
        for counter in Counter::ALL {
            let wait = self.wait_before(step, counter);
            peek.wait[counter] = wait;
            peek.wait_depth[counter] = wait.map_or(0, |count| machine.counter_limits[counter] + 1 - count);
            peek.queue_length[counter] = self.queues[counter].length_after(wait);
        }
        instruction.joins().iter().for_each(|&counter| peek.queue_length[counter] += 1);
        peek
    }

    /// What would happen if the stream's next instruction issued now; `None` if it has none.
    pub fn peek(&self, stream: usize) -> Option<Peek> {
        self.next_step(stream).map(|step| self.peek_at(step))
    }

    /// `None` if the stream has ended.
    pub(crate) fn cost(&self, stream: usize, function: CostFunction) -> Option<f64> {
        let step = self.next_step(stream)?;
        Some(function.evaluate(&self.problem.weights, self.instruction(step), &self.peek_at(step)))
    }

    /// The unfinished streams by ascending cost, and then by index. It takes no note of a hold.
    ///
    /// # Errors
    /// For the cost `none`.
    pub fn ranking(&self, cost: CostFunction) -> Result<Vec<Ranked>, Error> {
        if cost == CostFunction::None {
            return Err(Error::usage("the cost `none` cannot rank streams; choose another"));
        }
        let ranked = |stream| Some(Ranked { stream, instruction: None, cost: self.cost(stream, cost)? });
        let mut ranking: Vec<_> = (0..self.graph.streams.len()).filter_map(ranked).collect();
        ranking.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        Ok(ranking)
    }

    /// The stream that is inside a hold, and so must issue next.
    pub fn holder(&self) -> Option<usize> {
        self.holder
    }

    /// Issues the stream's next instruction, and returns its cycle.
    ///
    /// # Errors
    /// If the stream has ended, or another is inside a hold.
    pub fn issue(&mut self, stream: usize) -> Result<u64, Error> {
        if let Some(holder) = self.holder.filter(|&holder| holder != stream) {
            return Err(Error::usage(format_args!("stream {holder} is inside a hold, and must issue next")));
        }
        let ended = || Error::usage(format_args!("stream {stream} has no instruction left"));
        let step = self.next_step(stream).ok_or_else(ended)?;
        let instruction = self.instruction(step);
        for counter in Counter::ALL {
            let wait = self.wait_before(step, counter);
            self.queues[counter].wait(wait);
        }
        for &counter in instruction.joins() {
            self.operations[step.index()][counter] =
                self.queues[counter].join(instruction.finishes_out_of_order());
        }
        self.files.scalar.apply(instruction.allocates.scalar, instruction.frees.scalar);
        self.files.vector.apply(instruction.allocates.vector, instruction.frees.vector);
        self.holder = instruction.hold.then_some(stream);
        self.clock.issue(stream);
        Ok(self.clock.issue_cycle(step).into())
    }

    /// The order so far.
    pub fn plan(&self) -> Plan {
        self.clock.plan()
    }
}
