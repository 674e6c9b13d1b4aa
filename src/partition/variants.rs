//! The ways in which a problem's layer may be run: the vertices and transforms on offer, less those
//! that the pins rule out.

use itertools::{Itertools, iproduct};

use super::model::convolution::{Convolution, Transform};
use super::model::cost::Variant;
use super::model::limits::{MOST_COMBINED_GROUPS, MOST_MACS, MOST_NARROW_MACS, require_count};
use super::model::plan::Constraints;
use super::model::splits::Splits;
use super::model::vertex::{Method, Vertex, Vertices, load_elements};
use super::problem::Problem;
use crate::Error;

/// What a pin is called, and whether a variant meets it.
type Pin = (&'static str, fn(&Constraints, &Variant) -> bool);

fn meets<T: PartialEq>(pin: Option<T>, value: T) -> bool {
    pin.is_none_or(|pin| pin == value)
}

/// The pins that choose among variants.
const PINS: [Pin; 9] = [
    ("expandDims", |pins, variant| {
        meets(
            pins.expand_dims.as_deref().map(|dimensions| Transform::expanding(dimensions).expanded),
            variant.transform.expanded,
        )
    }),
    ("combineConvGroupsFactor", |pins, variant| {
        meets(pins.combine_conv_groups_factor, variant.transform.combined_groups)
    }),
    ("swapOperands", |pins, variant| meets(pins.swap_operands, variant.transform.is_swapped)),
    ("method", |pins, variant| meets(pins.method, variant.vertex.method)),
    ("convInputLoadElems", |pins, variant| {
        meets(pins.conv_input_load_elems, load_elements(variant.element_bytes))
    }),
    ("numAmpConvUnits", |pins, variant| meets(pins.num_amp_conv_units, variant.vertex.conv_units)),
    ("convGroupsPerGroup", |pins, variant| meets(pins.conv_groups_per_group, variant.vertex.group_grain)),
    ("inChansPerGroup", |pins, variant| {
        let as_grain = |channels: u64| match variant.vertex.method {
            Method::Hmac => num_integer::gcd(channels, load_elements(variant.element_bytes)),
            _ => channels,
        };
        meets(pins.in_chans_per_group.map(as_grain), variant.vertex.in_grain)
    }),
    ("partialChansPerGroup", |pins, variant| meets(pins.partial_chans_per_group, variant.vertex.out_grain)),
];

/// The name of the first pin that a variant breaks.
pub(crate) fn broken_pin(pins: &Constraints, variant: &Variant) -> Option<&'static str> {
    PINS.iter().find(|(_, is_met)| !is_met(pins, variant)).map(|&(name, _)| name)
}

impl Problem {
    fn all_vertices(&self) -> Vec<Vertex> {
        let element_bytes = self.dtype.bytes();
        let mut all = Vertex::all(self.conv_unit_choices(), element_bytes, self.partials.bytes());
        all.retain(|vertex| self.vertices == Vertices::All || vertex.is_plain(element_bytes));
        all
    }

    /// `None` if the transform or the vertex does not apply to the layer.
    fn variant(&self, transform: Transform, vertex: Vertex) -> Option<Variant> {
        // An outer product sums nothing, and writes the inputs' type.
        let partials = if vertex.method == Method::OuterProduct { self.dtype } else { self.partials };
        Some(Variant {
            layer: self.layer.transformed(transform).filter(|layer| vertex.runs(layer))?,
            transform,
            vertex,
            element_bytes: self.dtype.bytes(),
            partial_bytes: partials.bytes(),
            workers: self.target.workers_per_tile,
            exchange: self.target.exchange(self.tile_order).ok()?,
        })
    }

    fn both_orientations(&self, vertex: Vertex, transform: Transform) -> impl Iterator<Item = Variant> {
        [false, true]
            .map(|is_swapped| transform.with_swap(is_swapped))
            .into_iter()
            .filter_map(move |oriented| self.variant(oriented, vertex))
    }

    /// The matrix unit with full grains and, where the channels leave part of it idle, what Poplibs
    /// does about that.
    pub(crate) fn offered_variants(&self) -> Vec<Variant> {
        let (layer, element_bytes, all) = (&self.layer, self.dtype.bytes(), self.all_vertices());
        let (plain, others): (Vec<Vertex>, Vec<Vertex>) =
            all.iter().partition(|vertex| vertex.is_plain(element_bytes));
        let mut offered =
            plain.iter().flat_map(|&vertex| self.both_orientations(vertex, Transform::NONE)).collect_vec();
        if self.vertices == Vertices::Amp {
            return offered;
        }
        let has_few_inputs = layer.in_channels < self.full_grain();
        let has_few_outputs = |variant: &Variant| {
            self.conv_unit_choices().iter().all(|&units| variant.layer.out_channels < units)
        };
        let is_single_pass =
            |vertex: &Vertex| vertex.method != Method::Amp || vertex.out_grain == vertex.conv_units;
        for vertex in others
            .into_iter()
            .filter(|vertex| is_single_pass(vertex) && (vertex.group_grain == 1 || layer.groups > 1))
        {
            offered.extend(
                self.both_orientations(vertex, Transform::NONE)
                    .filter(|variant| has_few_inputs || has_few_outputs(variant)),
            );
        }
        if has_few_inputs {
            let subsets = layer.field.iter().positions(|dimension| dimension.kernel > 1).powerset().skip(1);
            for (dimensions, &vertex) in iproduct!(subsets, &plain) {
                offered.extend(self.both_orientations(vertex, Transform::expanding(&dimensions)));
            }
        }
        for &vertex in all.iter().filter(|vertex| vertex.method == Method::Amp && is_single_pass(vertex)) {
            let combined_groups = vertex.in_grain / layer.in_channels;
            if combined_groups > 1 && layer.groups > 1 {
                offered.extend(self.variant(Transform { combined_groups, ..Transform::NONE }, vertex));
            }
        }
        offered
    }

    /// Every vertex, with the transform that the pins name.
    fn named_variants(&self) -> Vec<Variant> {
        let pins = &self.constraints;
        let transform = match self.vertices {
            Vertices::Amp => Transform::NONE,
            Vertices::All => Transform {
                combined_groups: pins.combine_conv_groups_factor.unwrap_or(1),
                ..Transform::expanding(pins.expand_dims.as_deref().unwrap_or_default())
            },
        };
        self.all_vertices().into_iter().flat_map(|vertex| self.both_orientations(vertex, transform)).collect()
    }

    /// The offered variants that meet the pins or, if none does, all that the pins name.
    pub(crate) fn allowed_variants(&self) -> Vec<Variant> {
        let pinned = |mut variants: Vec<Variant>| {
            variants.retain(|variant| broken_pin(&self.constraints, variant).is_none());
            variants
        };
        Some(pinned(self.offered_variants()))
            .filter(|variants| !variants.is_empty())
            .unwrap_or_else(|| pinned(self.named_variants()))
    }

    /// The allowed variants. The swap of a square matmul adds nothing, and is left out.
    pub(crate) fn variants(&self) -> Vec<Variant> {
        let is_square = self.layer.matmul_rows() == Some(self.layer.out_channels);
        let mut variants = self.allowed_variants();
        variants.retain(|variant| {
            !(variant.transform.is_swapped
                && is_square
                && self.constraints.swap_operands.is_none()
                && !variant.transform.expands())
        });
        variants
    }

    /// Fails if the pins leave the variant no plan.
    pub(crate) fn splits(&self, variant: &Variant) -> Result<Splits, Error> {
        Splits::new(variant, &self.constraints, self.target.tiles)
    }

    pub(crate) fn validate_parts(&self) -> Result<(), Error> {
        self.validate_setting()?;
        self.layer.validate()?;
        self.require_countable()?;
        let in_pins = |error: Error| error.in_field("constraints");
        self.require_fitting_pins().map_err(in_pins)?;
        let variants = self.variants();
        for variant in variants.iter().filter(|variant| !variant.is_plain()) {
            let Vertex { group_grain, in_grain, out_grain, .. } = variant.vertex;
            require_macs(variant.layer.padded_macs([group_grain, in_grain, out_grain]), MOST_NARROW_MACS)?;
        }
        let (allowed, faults): (Vec<_>, Vec<_>) =
            variants.iter().map(|variant| self.splits(variant)).partition_result();
        if allowed.is_empty() {
            return Err(in_pins(faults.into_iter().next().unwrap_or_else(|| self.unmet_pin())));
        }
        allowed.iter().try_for_each(Splits::require_few_field_splits)
    }

    fn require_countable(&self) -> Result<(), Error> {
        for &units in self.conv_unit_choices() {
            let require = |layer: &Convolution| {
                require_macs(layer.padded_macs([1, self.full_grain(), units]), MOST_MACS)
            };
            require(&self.layer)?;
            self.layer.swapped().as_ref().map_or(Ok(()), require)?;
        }
        Ok(())
    }

    fn require_fitting_pins(&self) -> Result<(), Error> {
        let (pins, rank) = (&self.constraints, self.layer.field.len());
        let last_dimensions = [
            ("fieldSplit", pins.field_split.len().checked_sub(1)),
            ("kernelSplit", pins.kernel_split.len().checked_sub(1)),
            ("expandDims", pins.expand_dims.iter().flatten().copied().max()),
        ];
        for (name, last) in last_dimensions {
            if let Some(last) = last.filter(|&last| last >= rank) {
                let fault = format!("there is no dimension {last}; the layer's last is {}", rank - 1);
                return Err(Error::input(fault).in_field(name));
            }
        }
        require_count(
            "combineConvGroupsFactor",
            pins.combine_conv_groups_factor.unwrap_or(1),
            MOST_COMBINED_GROUPS,
        )
    }

    /// Names the first pin that leaves no variant.
    fn unmet_pin(&self) -> Error {
        let (pins, mut left) = (&self.constraints, self.named_variants());
        for (name, is_met) in PINS {
            if left.iter().any(|variant| is_met(pins, variant)) {
                left.retain(|variant| is_met(pins, variant));
                continue;
            }
            let choices = |of: fn(&Vertex) -> u64| {
                left.iter()
                    .map(|variant| of(&variant.vertex))
                    .filter(|&count| count > 0)
                    .sorted()
                    .dedup()
                    .join(" or ")
            };
            let fault = match name {
                "swapOperands" => "only a matmul can be swapped".into(),
                "convInputLoadElems" => format!("the plan is not for {} inputs; change --dtype", self.dtype),
                "numAmpConvUnits" if choices(|vertex| vertex.conv_units).is_empty() => {
                    "the pinned method uses no convolution units".into()
                }
                "numAmpConvUnits" => format!(
                    "the target runs these types with {} units; see --partials",
                    choices(|vertex| vertex.conv_units)
                ),
                _ if self.vertices == Vertices::Amp => {
                    "--vertices amp allows only the method AMP with full grains".into()
                }
                "convGroupsPerGroup" => {
                    format!("with the other pins it can be {}", choices(|vertex| vertex.group_grain))
                }
                "inChansPerGroup" => {
                    format!("with the other pins it can be {}", choices(|vertex| vertex.in_grain))
                }
                "partialChansPerGroup" => {
                    format!("with the other pins it can be {}", choices(|vertex| vertex.out_grain))
                }
                _ => format!(
                    "it can be {} for this layer and these types",
                    left.iter().map(|variant| variant.vertex.method.to_string()).unique().join(" or ")
                ),
            };
            return Error::input(fault).in_field(name);
        }
        Error::input("no plan meets the pins")
    }
}

fn require_macs(macs: u128, most: u64) -> Result<(), Error> {
    if macs <= most.into() {
        return Ok(());
    }
    Err(Error::limit(
        "the layer's number of multiply-accumulates, with its channels padded to grains,",
        format_args!("{:.3e}", macs as f64),
        format_args!("{:.3e}", most as f64),
    ))
}
