//! The default timing: memories move whole tiles, and a transfer overlaps the computation only if a
//! second copy of its tile fits.
//!
//! Each link adds `serial` cycles that nothing overlaps, `halt` cycles for which it stops the array,
//! and a load to each of its ports. With the links taken by [`Rank`], the time up to the last
//! computation is `T ← max(T + halt, each port's load so far)`, starting from the compute cycles.

use super::nest::{Flow, Link, Nest, PortId, PortSite};
use super::tile::{ByLink, LinkId, MOST_LINKS};

/// The order in which links are taken: by period, then depth, then operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank(u64, u8, u8);

impl Rank {
    pub(crate) const LAST: Self = Self(u64::MAX, u8::MAX, u8::MAX);
}

/// A sum over the links that no latency is below. The latency is the largest of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Line {
    /// The compute cycles, and every halt.
    Compute,
    /// The port's load from the links up to this rank, and the halts of the later ones.
    Port(PortId, Rank),
}

/// A set of links.
pub(crate) type Links = u32;

impl Link {
    /// The same traffic, with a second copy of the tile at the lower end.
    pub(crate) fn doubled(self) -> Self {
        Self { is_doubled: true, halt_cycles: 0.0, ..self }
    }

    /// The cycles of a flow that do not overlap the computation, over all transfers but the first.
    #[inline]
    fn late_cycles(&self, flow: &Flow) -> f64 {
        let needed = self.needed_cycles[flow.slot];
        // Without a second copy one word can still wait in a latch.
        if self.is_doubled || self.spills { 0.0 } else { (needed - 1.0).max(0.0) * self.repeats() }
    }

    /// What a flow adds to the load of its port.
    #[inline]
    pub(crate) fn load_cycles(&self, flow: &Flow) -> f64 {
        if self.spills || self.transfers == 1 {
            return 0.0;
        }
        let needed = self.needed_cycles[flow.slot];
        let early = if self.is_doubled { needed } else { needed.min(1.0) };
        self.late_cycles(flow) + early * self.transfers as f64
    }
}

/// The search for the best set of doubled links.
struct Doubling<'a> {
    nest: &'a Nest<'a>,
    links: &'a ByLink<Link>,
    order: &'a [LinkId],
    copy_bits: &'a ByLink<f64>,
    /// By memory.
    free_bits: [f64; MOST_LINKS],
    port_loads: Vec<f64>,
    /// No set does better: the greatest load of a port with nothing doubled.
    least_time: f64,
    best: (f64, Links),
}

impl Doubling<'_> {
    fn choose(&mut self, position: usize, time: f64, doubled: Links) {
        if time.max(self.least_time) >= self.best.0 {
            return;
        }
        let Some(&id) = self.order.get(position) else {
            self.best = (time, doubled);
            return;
        };
        let link = self.links[id];
        // Of equal sets the first is kept, so a link is doubled only if that gains.
        self.take(position, &link, time, doubled);
        if link.halt_cycles > 0.0 {
            let (memory, bits) = (self.nest.sites[id - 1].memory_index, self.copy_bits[id - 1]);
            let free = self.free_bits[memory];
            if bits <= free {
                self.free_bits[memory] = free - bits;
                self.take(position, &link.doubled(), time, doubled | 1 << id);
                self.free_bits[memory] = free;
            }
        }
    }

    fn take(&mut self, position: usize, link: &Link, time: f64, doubled: Links) {
        let flows = &self.nest.sites[self.order[position]].flows;
        let mut time = time + link.halt_cycles;
        let mut loads_before = [0.0; 4];
        for flow in flows {
            loads_before[flow.slot] = self.port_loads[flow.port.0];
            self.port_loads[flow.port.0] += link.load_cycles(flow);
            time = time.max(self.port_loads[flow.port.0]);
        }
        self.choose(position + 1, time, doubled);
        for flow in flows.iter().rev() {
            self.port_loads[flow.port.0] = loads_before[flow.slot];
        }
    }
}

impl Nest<'_> {
    /// Works out the serial and halt cycles of a link whose needed cycles are known.
    pub(crate) fn add_buffered_terms(&self, id: LinkId, link: &mut Link) {
        let site = &self.sites[id];
        let [upper, lower, upper_return, lower_return] = link.needed_cycles;
        let once = upper.max(lower) + upper_return.max(lower_return);
        link.is_doubled = site.depth == 0;
        link.spills = link.is_partial && site.depth >= 2;
        link.serial_cycles = if link.spills { once * link.transfers as f64 } else { once };
        let on_ports = site.flows.chunk_by(|a, b| a.port == b.port);
        let late = on_ports.map(|flows| flows.iter().map(|flow| link.late_cycles(flow)).sum::<f64>());
        link.halt_cycles = late.fold(0.0, f64::max);
    }

    #[inline]
    pub(crate) fn link_rank(&self, id: LinkId, link: &Link) -> Rank {
        let site = &self.sites[id];
        Rank(link.period, site.depth as u8, site.operand as u8)
    }

    /// The links of the set by rank, and their number.
    fn by_rank(&self, links: &ByLink<Link>, set: Links) -> (ByLink<LinkId>, usize) {
        let (mut order, mut count) = ([0; MOST_LINKS], 0);
        // With `filter` this is a loop in a loop, which LLVM unrolls and then takes many minutes to analyse.
        let mut left = set & ((1 << self.sites.len()) - 1);
        while left != 0 {
            order[count] = left.trailing_zeros() as LinkId;
            left &= left - 1;
            count += 1;
        }
        order[..count].sort_unstable_by_key(|&id| self.link_rank(id, &links[id]));
        (order, count)
    }

    /// Doubles the best set of links that fits, and returns the stall. By level, `level_bits` are
    /// what it takes, and `copy_bits` what a second copy would add.
    pub(crate) fn double_best(
        &self,
        links: &mut ByLink<Link>,
        level_bits: &ByLink<f64>,
        copy_bits: &ByLink<f64>,
    ) -> f64 {
        let (order, count) = self.by_rank(links, Links::MAX);
        let mut free_bits = [0.0; MOST_LINKS];
        for (memory, levels) in self.levels.iter().enumerate() {
            let used: f64 = levels.iter().map(|&level| level_bits[level]).sum();
            free_bits[memory] = self.capacity_bits(memory) - used;
        }
        let load =
            |port: &PortSite| port.flows.iter().map(|flow| links[flow.link].load_cycles(flow)).sum::<f64>();
        let least_time = self.ports.iter().map(load).fold(0.0, f64::max);
        let mut search = Doubling {
            nest: self,
            links,
            order: &order[..count],
            copy_bits,
            free_bits,
            port_loads: vec![0.0; self.ports.len()],
            least_time,
            best: (f64::INFINITY, 0),
        };
        search.choose(0, self.cycles as f64, 0);
        let (time, doubled) = search.best;
        for id in (0..count).filter(|id| doubled >> id & 1 == 1) {
            links[id] = links[id].doubled();
        }
        time - self.cycles as f64
    }

    /// The largest line of the links of a set, doubled as they are, and by how much it lies above
    /// [`Line::Compute`]. `port_loads` is scratch space.
    pub(crate) fn largest_line(
        &self,
        links: &ByLink<Link>,
        set: Links,
        port_loads: &mut Vec<f64>,
    ) -> (Line, f64) {
        port_loads.clear();
        port_loads.resize(self.ports.len(), 0.0);
        let (order, count) = self.by_rank(links, set);
        let (mut line, mut excess, mut compute_line) = (Line::Compute, 0.0, self.cycles as f64);
        for &id in &order[..count] {
            compute_line += links[id].halt_cycles;
            for flow in &self.sites[id].flows {
                port_loads[flow.port.0] += links[id].load_cycles(flow);
                if port_loads[flow.port.0] - compute_line > excess {
                    excess = port_loads[flow.port.0] - compute_line;
                    line = Line::Port(flow.port, self.link_rank(id, &links[id]));
                }
            }
        }
        (line, excess)
    }

    /// The part of a line that no link adds.
    pub(crate) fn line_constant(&self, line: Line) -> f64 {
        (self.drain_cycles + if line == Line::Compute { self.cycles } else { 0 }) as f64
    }

    /// What a link adds to a line.
    #[inline]
    pub(crate) fn line_term(&self, line: Line, id: LinkId, link: &Link) -> f64 {
        match line {
            Line::Port(port, last) if self.link_rank(id, link) <= last => {
                link.serial_cycles + self.port_load(port, id, link)
            }
            _ => link.serial_cycles + link.halt_cycles,
        }
    }

    /// What a link adds to the load of a port.
    #[inline]
    pub(crate) fn port_load(&self, port: PortId, id: LinkId, link: &Link) -> f64 {
        let flows = self.sites[id].flows.iter().filter(|flow| flow.port == port);
        flows.fold(0.0, |load, flow| load + link.load_cycles(flow))
    }

    /// The stall that a port alone would cause; if negative, its slack.
    pub(crate) fn buffered_port_stall(&self, port: PortId, links: &ByLink<Link>) -> f64 {
        let flows = || self.ports[port.0].flows.iter();
        let late: f64 = flows().map(|flow| links[flow.link].late_cycles(flow)).sum();
        let overload =
            flows().map(|flow| links[flow.link].load_cycles(flow)).sum::<f64>() - self.cycles as f64;
        if late > 0.0 { late.max(overload) } else { overload }
    }
}
