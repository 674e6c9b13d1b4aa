//! A memory's ports, in their three layouts: a list of ports, ZigZag's layout up to 3.8.1, and a
//! single `bandwidth`.

use itertools::Itertools;

use crate::Error;
use crate::formats::fields::Fields;
use crate::formats::map::words::{choose, memory_operand, pairs};
use crate::formats::tree::Node;
use crate::formats::{number, units};
use crate::map::hardware::validate::{MOST_PORTS, validate_bandwidth};
use crate::map::hardware::{Direction, Memory, MemoryOperand, Port};

/// The keys of a memory that describe its ports.
pub(super) const KEYS: [&str; 10] = [
    "ports",
    "bandwidth",
    "bandwidth_min",
    "r_bw",
    "w_bw",
    "min_r_granularity",
    "min_w_granularity",
    "r_port",
    "w_port",
    "rw_port",
];
const PORT_KEYS: [&str; 5] = ["name", "type", "bandwidth_min", "bandwidth_max", "allocation"];
/// Above this many bits per cycle, a port is meant never to be the limit.
const IDEAL_BANDWIDTH: f64 = 1e8;

struct Reader<'a, 'f> {
    fields: &'a Fields<'f>,
    clock_mhz: Option<f64>,
}

/// Gives the memory its ports. `is_top` says that it is the last memory of all its operands.
pub(super) fn read(fields: &Fields, memory: &mut Memory, is_top: bool, clock_mhz: Option<f64>) {
    let reader = Reader { fields, clock_mhz };
    let entries = fields.get("ports").map_or(&[][..], Node::items);
    let is_by_operand = |entry: &Node| Direction::ALL.iter().any(|way| entry.get(&way.to_string()).is_some());
    let (short_keys, older_keys) = (&KEYS[1..3], &KEYS[3..]);
    fields.within("ports", || {
        if entries.len() > MOST_PORTS {
            fields.fail("ports", Error::limit("the number of ports", entries.len(), MOST_PORTS));
        } else if !fields.has("ports") {
            reader.refuse(older_keys, "goes with `ports`; without them, give `bandwidth`");
            memory.ports = reader.short_form(&memory.operands, is_top);
        } else if entries.iter().any(is_by_operand) {
            reader.refuse(short_keys, "stands in place of `ports`; give one of them");
            reader.by_operand(entries, memory);
        } else {
            reader.refuse(short_keys, "stands in place of `ports`; give one of them");
            let unused =
                older_keys.iter().filter(|key| fields.has(key)).map(|key| format!("`{key}`")).join(", ");
            if !unused.is_empty() {
                fields.note(format_args!("not used, since each port has its own bandwidth: {unused}"));
            }
            memory.ports = reader.listed(entries);
        }
    });
    note_idle_parts(fields, memory);
}

fn note_idle_parts(fields: &Fields, memory: &Memory) {
    for (index, port) in memory.ports.iter().enumerate() {
        for &(operand, direction) in &port.allocation {
            let last = memory.port_for(operand, direction).unwrap_or(index);
            if !memory.operands.contains(&operand) {
                fields.note(format_args!(
                    "`{operand}, {direction}` is not used: the memory does not hold {operand}"
                ));
            } else if last != index {
                let (first, last) = (&port.name, &memory.ports[last].name);
                fields.note(format_args!(
                    "`{operand}, {direction}` is given to `{first}` and `{last}`; the last has it, as in ZigZag"
                ));
            }
        }
    }
    let is_ideal = memory.ports.iter().any(|port| port.bandwidth_max > IDEAL_BANDWIDTH);
    if is_ideal && memory.read_energy + memory.write_energy > 0.0 {
        fields.note("r_cost and w_cost are for one access as wide as the port, so at this bandwidth a bit costs almost no energy");
    }
}

impl<'f> Reader<'_, 'f> {
    fn bandwidth(&self, node: &Node) -> Result<f64, Error> {
        let bits = units::bits_per_cycle(node.text()?, self.clock_mhz)?;
        validate_bandwidth(bits).map(|()| bits)
    }

    fn refuse(&self, keys: &[&str], reason: &str) {
        for key in keys.iter().filter(|key| self.fields.has(key)) {
            self.fields.fail(key, Error::input(format_args!("`{key}` {reason}")));
        }
    }

    /// The narrowest access and the bits per cycle. Without the first key they are equal.
    fn widths(&self, narrowest_key: &str, key: &str) -> [f64; 2] {
        let widest = self.fields.required(key, |node| self.bandwidth(node));
        let narrowest = self.fields.optional(narrowest_key, |node| self.bandwidth(node));
        [narrowest.or(widest), widest.or(narrowest)].map(|bits| bits.unwrap_or(1.0))
    }

    /// One port that reads and one that writes; for the top memory, one that does both.
    fn short_form(&self, operands: &[MemoryOperand], is_top: bool) -> Vec<Port> {
        let [bandwidth_min, bandwidth_max] = self.widths("bandwidth_min", "bandwidth");
        let is_used = |&(operand, direction): &(MemoryOperand, Direction)| {
            let is_upwards = matches!(direction, Direction::ToHigher | Direction::FromHigher);
            (operand == MemoryOperand::O || Direction::of_link(false).contains(&direction))
                && !(is_top && is_upwards)
        };
        let traffic = operands.iter().copied().cartesian_product(Direction::ALL).filter(is_used);
        let port =
            |name: &str, allocation| Port { name: name.into(), bandwidth_min, bandwidth_max, allocation };
        if is_top {
            return vec![port("rw_port_1", traffic.collect())];
        }
        let (reads, writes) = traffic.partition(|(_, direction)| direction.is_read());
        vec![port("r_port_1", reads), port("w_port_1", writes)]
    }

    fn listed(&self, entries: &'f [Node]) -> Vec<Port> {
        let mut ports: Vec<Port> = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let name = entry.get("name").and_then(|name| name.text().ok());
            let place = name.map_or_else(|| format!("port {}", index + 1), |name| format!("port `{name}`"));
            let fields = self.fields.inner(entry, place, &PORT_KEYS);
            if name.is_some_and(|name| ports.iter().any(|earlier| earlier.name == name)) {
                let message = "an earlier port has this name; rename one, or give their traffic to one port";
                fields.fail("name", Error::input(message));
            }
            let kind = |node: &Node| choose("a port's type", node.text()?, &["read", "write", "read_write"]);
            let kind = fields.required("type", kind).unwrap_or("read_write");
            let traffic = |[operand, direction]: [String; 2]| {
                Ok((memory_operand(&operand)?, direction_for(kind, &direction)?))
            };
            let allocation =
                |node: &Node| pairs(&node.to_value(), "I1, tl")?.into_iter().map(traffic).collect();
            let [narrowest, widest] = ["bandwidth_min", "bandwidth_max"]
                .map(|key| fields.required(key, |node| self.bandwidth(node)));
            ports.push(Port {
                name: fields.required("name", Node::text).unwrap_or_default().into(),
                bandwidth_min: narrowest.or(widest).unwrap_or(1.0),
                bandwidth_max: widest.or(narrowest).unwrap_or(1.0),
                allocation: match fields.has("allocation") {
                    true => fields.optional("allocation", allocation).unwrap_or_default(),
                    false => fields.required("allocation", allocation).unwrap_or_default(),
                },
            });
        }
        ports
    }

    /// The bandwidths belong to the memory, and each operand names its port for each direction.
    fn by_operand(&self, entries: &[Node], memory: &mut Memory) {
        let fields = self.fields;
        let (reading, writing) =
            (self.widths("min_r_granularity", "r_bw"), self.widths("min_w_granularity", "w_bw"));
        if entries.len() != memory.operands.len() && !fields.has_failed("operands") {
            let (entries, operands) = (entries.len(), memory.operands.len());
            let message = format!(
                "in this layout `ports` has an entry for each operand, but there are {entries} for {operands}"
            );
            fields.fail("ports", Error::input(message));
        }
        for (entry, &operand) in entries.iter().zip(&memory.operands) {
            let mut allocate = || {
                for (direction, name) in entry.table()? {
                    let name = name.text()?.trim().to_lowercase();
                    let kind = older_kind(&name)?;
                    let traffic = (operand, direction_for(kind, direction)?);
                    // A port that does both has the bandwidth for reading.
                    let [bandwidth_min, bandwidth_max] = if kind == "write" { writing } else { reading };
                    match memory.ports.iter_mut().find(|port| port.name == name) {
                        Some(port) => port.allocation.push(traffic),
                        None => memory.ports.push(Port {
                            name,
                            bandwidth_min,
                            bandwidth_max,
                            allocation: vec![traffic],
                        }),
                    }
                }
                Ok(())
            };
            if let Err(error) = allocate() {
                fields.fail("ports", Error::in_field(error, "ports").at_line(entry.line));
            }
        }
        let count =
            |prefix: &str| memory.ports.iter().filter(|port| port.name.starts_with(prefix)).count() as u64;
        for key in ["r_port", "w_port", "rw_port"] {
            let declared = fields.optional(key, |node| number::whole(node.text()?));
            if let Some(declared) = declared.filter(|&declared| declared != count(key)) {
                fields.note(format_args!(
                    "`{key}` is {declared}, but `ports` names {}, and those count",
                    count(key)
                ));
            }
        }
        let writes = |port: &&Port| port.allocation.iter().any(|(_, direction)| !direction.is_read());
        if reading != writing && memory.ports.iter().filter(writes).any(|port| port.name.starts_with("rw_")) {
            fields.note("a port that reads and writes has one bandwidth, which is `r_bw`, as in ZigZag");
            if count("w_port") == 0 {
                // `w_cost` is for `w_bw` bits, and a bit's energy stays.
                memory.write_energy *= reading[1] / writing[1];
            }
        }
    }
}

fn older_kind(port_name: &str) -> Result<&'static str, Error> {
    match port_name.split_once("_port_") {
        Some(("r", _)) => Ok("read"),
        Some(("w", _)) => Ok("write"),
        Some(("rw", _)) => Ok("read_write"),
        _ => Err(Error::input(format_args!("`{port_name:.40}` is not like r_port_1, w_port_1 or rw_port_1"))),
    }
}

/// The direction of this name, if a port of this kind can take it.
fn direction_for(kind: &str, name: &str) -> Result<Direction, Error> {
    let direction = choose("a direction", name, &Direction::ALL)?;
    if kind == if direction.is_read() { "write" } else { "read" } {
        return Err(Error::input(format_args!(
            "a {kind} port cannot take `{direction}`; make it a read_write port"
        )));
    }
    Ok(direction)
}
