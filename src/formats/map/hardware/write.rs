//! Writes an accelerator in ZigZag's layout, which reads back to the same figures.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::Error;
use crate::map::hardware::{Hardware, Memory, Port};

impl Hardware {
    /// What its hardware file would hold. [`Self::load`] reads that back.
    pub fn to_value(&self) -> Value {
        let axes = || self.axes.iter();
        let memories: Map<_, _> =
            self.memories.iter().map(|each| (each.name.clone(), memory(each))).collect();
        let mut file = json!({
            "name": self.name,
            "clock_mhz": self.clock_mhz,
            "operational_array": {
                "dimensions": axes().map(|axis| &axis.name).collect_vec(),
                "sizes": axes().map(|axis| axis.length).collect_vec(),
                "systolic_dimensions": axes().filter(|axis| axis.is_systolic).map(|axis| &axis.name).collect_vec(),
                "unit_energy": self.mac_energy,
                "unit_area": self.mac_area,
            },
            "memories": memories,
            "vector_unit": self.vector_unit,
        });
        drop_nulls(&mut file);
        file
    }

    /// The text of its hardware file.
    ///
    /// # Errors
    /// If a name cannot be written as YAML.
    pub fn to_yaml(&self) -> Result<String, Error> {
        serde_saphyr::to_string(&self.to_value()).map_err(Error::input)
    }
}

/// ZigZag refuses the keys that it does not know, even without a value.
fn drop_nulls(table: &mut Value) {
    if let Value::Object(entries) = table {
        entries.retain(|_, value| !value.is_null());
    }
}

fn memory(memory: &Memory) -> Value {
    let mut entry = json!({
        "size": memory.size_bits,
        "r_cost": memory.read_energy,
        "w_cost": memory.write_energy,
        "area": memory.area,
        // ZigZag requires it, and no cost depends on it.
        "latency": 1,
        "operands": memory.operands,
        "served_dimensions": memory.served_axes,
        "force_double_buffering": memory.force_double_buffering.then_some(true),
        "may_bypass": Some(&memory.may_bypass).filter(|operands| !operands.is_empty()),
        "ports": memory.ports.iter().map(port).collect_vec(),
    });
    drop_nulls(&mut entry);
    entry
}

fn port(port: &Port) -> Value {
    // ZigZag takes only integers.
    let width = |bits: f64| if bits.fract() == 0.0 { json!(bits as u64) } else { json!(bits) };
    let kind = match port.allocation.iter().map(|(_, direction)| direction.is_read()).all_equal_value() {
        Ok(true) => "read",
        Ok(false) => "write",
        Err(_) => "read_write",
    };
    json!({
        "name": port.name,
        "type": kind,
        "bandwidth_min": width(port.bandwidth_min),
        "bandwidth_max": width(port.bandwidth_max),
        "allocation": port.allocation.iter().map(|(operand, direction)| format!("{operand}, {direction}")).collect_vec(),
    })
}
