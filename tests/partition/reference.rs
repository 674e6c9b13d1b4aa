//! The model once more, straight from the manual's formulas and with none of the planner's code.

use itertools::{Itertools, iproduct};
use tileplan::partition::{Convolution, DataType, FieldDimension, Method, Problem, TileOrder, Vertices};

/// Cycles, temporary bytes and tiles.
pub type Figures = [u64; 3];

fn cd(a: u64, b: u64) -> u64 {
    a.div_ceil(b)
}

fn minimal(n: u64) -> Vec<u64> {
    (1..=n).filter(|s| (s - 1) * cd(n, *s) < n).collect()
}

/// In floating point, as in Poplibs.
fn stages(depth: u64) -> Vec<u64> {
    fn cheapest(depth: u64, stages: i32) -> (f64, u64) {
        if stages == 1 {
            return (depth as f64, 1);
        }
        let q =
            (1..).take_while(|q: &u64| q.pow(stages as u32) <= depth.pow(stages as u32 - 1)).last().unwrap();
        let cost = |next: u64| depth as f64 / next as f64 + cheapest(next, stages - 1).0;
        if cost(q) < cost(q + 1) - 1e-12 { (cost(q), q) } else { (cost(q + 1), q + 1) }
    }
    let (mut factors, mut next, mut rest) = (Vec::new(), depth, depth);
    for left in (2..=1 + i32::from(depth >= 16) + i32::from(depth >= 125)).rev() {
        next = cheapest(next, left).1;
        factors.push(cd(rest, next));
        rest = cd(rest, cd(rest, next));
    }
    factors.extend((rest > 1).then_some(rest));
    factors
}

/// A layer after its transform, and a vertex with its units and its grains `cg`, `gi` and `go`.
#[derive(Clone)]
struct Variant {
    layer: Convolution,
    is_expanded: bool,
    is_swapped: bool,
    method: Method,
    u: u64,
    grains: [u64; 3],
}

fn bytes(dtype: DataType) -> u64 {
    if dtype == DataType::F16 { 2 } else { 4 }
}

fn plain(size: u64) -> FieldDimension {
    FieldDimension::new(size, size, 1, 1)
}

fn is_flat(d: &FieldDimension) -> bool {
    d.kernel == 1 && d.stride == 1 && d.input == d.output
}

/// The layer folded and, if that makes it a matmul, swapped too.
fn orientations(mut layer: Convolution) -> Vec<(Convolution, bool)> {
    let flat = layer.field.iter().positions(is_flat).collect_vec();
    if let Some(&innermost) = flat.last() {
        let size = std::mem::replace(&mut layer.batch, 1)
            * flat.iter().map(|&d| layer.field[d].output).product::<u64>();
        flat.iter().for_each(|&d| layer.field[d] = plain(if d == innermost { size } else { 1 }));
    }
    let mut forms = vec![(layer.clone(), false)];
    if flat.len() == layer.field.len() {
        layer.out_channels =
            std::mem::replace(layer.field.last_mut().unwrap(), plain(layer.out_channels)).output;
        forms.push((layer, true));
    }
    forms
}

fn variants(problem: &Problem) -> Vec<Variant> {
    let (layer, e, p) = (&problem.layer, bytes(problem.dtype), bytes(problem.partials));
    let (units, full) = (&problem.target.conv_units, 32 / e);
    let units = match (e, p) {
        (2, 2) => &units.f16,
        (2, _) => &units.mixed,
        _ => &units.f32,
    };
    let mut variants = Vec::new();
    let mut add = |(layer, is_swapped): &(Convolution, bool), is_expanded, (method, u, grains)| {
        variants.push(Variant {
            layer: layer.clone(),
            is_expanded,
            is_swapped: *is_swapped,
            method,
            u,
            grains,
        });
    };
    let amp = |gi: u64| units.iter().map(move |&u| (Method::Amp, u, [1, gi, u]));
    for (form, vertex) in iproduct!(&orientations(layer.clone()), amp(full)) {
        add(form, false, vertex);
    }
    if problem.vertices == Vertices::Amp {
        return variants;
    }
    for form in &orientations(layer.clone()) {
        let (ci, co, row) = (form.0.in_channels, form.0.out_channels, form.0.field.last().unwrap());
        let mut others = amp(full / 2).chain(amp(full / 4)).collect_vec();
        for &u in units.iter().filter(|&&u| e == 2 && (u == 8 || (u == 16 && p == 2))) {
            let grains = [[1, 4, 4], [2, 2, 2], [4, 1, 1], [8, 1, 1], [16, 1, 1]]
                .into_iter()
                .take(if u == 16 { 5 } else { 3 });
            let is_usable = row.stride <= 2 && (row.dilation == 1 || row.kernel == 1);
            others.extend(grains.filter(|_| is_usable).map(|grains| (Method::Slic, u, grains)));
        }
        others.extend(
            [4, 8, 16]
                .into_iter()
                .filter(|&cg| e == 2 && (cg == 4 || p == 2))
                .map(|cg| (Method::Vmac, 0, [cg, 1, 1])),
        );
        others.extend([8 / e, 4 / e].map(|gi| (Method::Hmac, 0, [1, gi, 4 / p])));
        others.extend((ci == 1 && form.0.field.iter().all(is_flat)).then_some((
            Method::OuterProduct,
            0,
            [1, 1, 8 / e],
        )));
        others.retain(|vertex| {
            (ci < full || units.iter().all(|&u| co < u)) && (vertex.2[0] == 1 || layer.groups > 1)
        });
        others.into_iter().for_each(|vertex| add(form, false, vertex));
    }
    for dimensions in
        layer.field.iter().positions(|d| d.kernel > 1 && layer.in_channels < full).powerset().skip(1)
    {
        let mut expanded = layer.clone();
        for d in dimensions {
            expanded.in_channels *= layer.field[d].kernel;
            expanded.field[d] = plain(layer.field[d].output);
        }
        iproduct!(&orientations(expanded), amp(full)).for_each(|(form, vertex)| add(form, true, vertex));
    }
    for gi in
        [full, full / 2, full / 4].into_iter().filter(|gi| layer.groups > 1 && gi / layer.in_channels > 1)
    {
        let (mut combined, c) = (layer.clone(), gi / layer.in_channels);
        (combined.groups, combined.in_channels, combined.out_channels) =
            (cd(layer.groups, c), c * layer.in_channels, c * layer.out_channels);
        amp(gi).for_each(|vertex| add(&orientations(combined.clone())[0], false, vertex));
    }
    variants
}

/// The figures of every plan of a problem without pins, whatever its limits.
pub fn all_plans(problem: &Problem) -> Vec<Figures> {
    variants(problem).iter().flat_map(|variant| plans_of(problem, variant)).collect()
}

/// The memory limit, or what the operands leave of a tile if that is less.
pub fn most_temp_bytes(problem: &Problem) -> u64 {
    let (layer, target) = (&problem.layer, &problem.target);
    let size = |of: fn(&FieldDimension) -> u64| layer.field.iter().map(of).product::<u64>();
    let (ci, co) = (layer.in_channels, layer.out_channels);
    let elements =
        layer.batch * (size(|d| d.input) * ci + size(|d| d.output) * co) + size(|d| d.kernel) * ci * co;
    let room = target
        .bytes_per_tile
        .saturating_sub(cd(bytes(problem.dtype) * layer.groups * elements, target.tiles));
    problem.memory_limit_bytes.unwrap_or(u64::MAX).min(if problem.resident { room } else { u64::MAX })
}

/// The manual's `inner` and `outer`, for `f` outputs in `rows` rows under these taps.
fn vertex_cycles(variant: &Variant, [w, e, p]: [u64; 3], f: u64, rows: u64, taps: &[u64]) -> (u64, u64) {
    let (Variant { layer, u, grains: [cg, gi, go], .. }, k) = (variant, taps.iter().product::<u64>());
    let (kx, ky) = (taps[taps.len() - 1], if taps.len() > 1 { taps[0] } else { 1 });
    let (n, r, zero) = (cd(f, w), cd(rows, w), 53 + w * cd(f * go, 2 * w));
    match variant.method {
        Method::Amp => {
            let h = 32 / e / gi;
            if k == 1 && h == 1 && layer.field.iter().all(|d| d.stride == 1) && layer.batch == 1 && rows == 1
            {
                return (25 + 4 * u + w * (2 * e * n + 20), if e == 2 { 0 } else { zero });
            }
            let load = [0, 35, 66, 0, 80][h as usize];
            (k / ky * cd(ky, h) * (load + 4 * u + w * (2 * e * n + 17 + 16 * r)), zero)
        }
        Method::Slic => {
            let (q, stride) = (16 / u, layer.field.last().unwrap().stride);
            let pass = 60 + w * (17 + 10 * u64::from(*cg > 1) + r * (13 + 9 * q) + q * stride * n);
            (k / kx * cd(kx, 4) * cd(*cg, 4) * pass, 0)
        }
        Method::Vmac => {
            let step = if *cg == 4 { 9 + p + 2 * kx } else { 22 + 3 * kx };
            (
                24 + w * (19 + cd(f * k / kx * cd(*cg, 8), w) * step),
                32 + w * (14 + cd(f * cg * p, 8) + n * cg / 4 * (7 + 2 * w)),
            )
        }
        Method::Hmac => {
            (k * w * n * go * 8 / (e * gi), zero + 25 + w * (16 + k * (10 + 19 * r + (9 + 4 * go) * n)))
        }
        _ => (w * (10 + n * if e == 2 { 20 } else { 14 }), 0),
    }
}

fn plans_of(problem: &Problem, variant: &Variant) -> Vec<Figures> {
    let (target, Variant { layer, grains: [cg, gi, go], .. }) = (&problem.target, variant);
    let (t, w, e) = (target.tiles, target.workers_per_tile, bytes(problem.dtype));
    let p = if variant.method == Method::OuterProduct { e } else { bytes(problem.partials) };
    let rate = ((target.exchange_bytes_per_cycle * 16.0).round() as u64).clamp(1, (1 << 31) - 1);
    let (batch, field) = (layer.batch, &layer.field);
    let (groups, ni, no) = (cd(layer.groups, *cg), cd(layer.in_channels, *gi), cd(layer.out_channels, *go));
    let ti = groups * cg * batch * field.iter().map(|d| d.input).product::<u64>() * ni * gi;
    let tw = groups * cg * field.iter().map(|d| d.kernel).product::<u64>() * ni * gi * no * go;
    let x = |n: u64, size: u64| cd(n * size * 16, rate);
    let copy = |n: u64, size: u64| 400 + 2 * w * cd(n * size, 8 * w);
    let channels = |n: u64| {
        let is_minimal = |s: u64| (s - 1) * cd(n, s) < n;
        iproduct!(1..=t.min(n), 1..=t.min(n)).filter(|(a, b)| is_minimal(a * b)).collect_vec()
    };
    let (inputs, outputs) = (channels(ni), channels(no));
    let by_dimension = field.iter().enumerate().map(|(index, d)| {
        iproduct!(minimal(d.output), minimal(if index + 1 == field.len() { 1 } else { d.kernel }))
            .collect_vec()
    });
    let mut plans = Vec::new();
    for (sg, sb, splits) in iproduct!(minimal(groups), minimal(batch), by_dimension.multi_cartesian_product())
    {
        let (g, b) = (cd(groups, sg), cd(batch, sb));
        let (mut span, mut f, mut k, mut sa, mut sk, mut last_f) = (b, b, 1, sb, 1, 1);
        for (d, &(field_split, kernel_split)) in field.iter().zip(&splits) {
            let (fd, kd) = (cd(d.output, field_split), cd(d.kernel, kernel_split));
            let reach = (fd - 1) * d.stride + (kd - 1) * d.dilation + 1;
            span *= if fd == d.output && kd == d.kernel { d.input } else { d.input.min(reach) };
            (f, k, sa, sk, last_f) = (f * fd, k * kd, sa * field_split, sk * kernel_split, fd);
        }
        if sg * sa * sk > t {
            continue;
        }
        let taps = field.iter().zip(&splits).map(|(d, &(_, parts))| cd(d.kernel, parts)).collect_vec();
        let (inner, outer) = vertex_cycles(variant, [w, e, p], f, f / last_f, &taps);
        let scratch = u64::from(variant.method == Method::Vmac) * w * cg * f * p;
        for (&(ip, is), &(op, os)) in iproduct!(&inputs, &outputs) {
            let (tiles, depth, s) = (sg * sa * sk * ip * op, ip * sk, is * os);
            if tiles > t || (is > 1 && os > 1) {
                continue;
            }
            let (ig, og) = (cd(ni, ip * is), cd(no, op * os));
            let (ins, wt, pt) =
                (g * cg * span * ig * gi, g * cg * k * ig * gi * og * go, g * cg * f * og * go);
            let out = cd(pt, depth);
            let is_shared = target.tiles_per_bus > 1 && problem.tile_order == TileOrder::Standard;
            let m = if is_shared && op % target.tiles_per_bus == 0 { 2 } else { 1 };
            let xin = cd((ins - ins / op) * e * 16, rate * m);
            let cast = 156 + w * cd(out * p, 8 * w);
            let mut trip = x(wt - wt / sa, e) + x(pt, p) + 100 + g * og * (ig * inner + outer);
            let mut sums = pt;
            for (stage, d) in stages(depth).into_iter().enumerate() {
                trip += if stage > 0 { x(sums, p) } else { 0 };
                sums = cd(sums, d);
                trip += 153 + w * (2 * d + 6) * cd(sums * p, 16 * w);
            }
            trip += u64::from(depth == 1 && is == 1 && p != e) * cast;
            trip += u64::from(s > 1) * (copy(cd(tw, tiles * s), e) + copy(out, p));
            trip += u64::from(is > 1) * copy(cd(ti, tiles * is), e);
            let looped = u64::from(is > 1);
            let m = u64::from(variant.is_expanded) * cd(if variant.is_swapped { tw } else { ti }, tiles);
            plans.push([
                s * trip + is * xin + looped * cast + cd(3 * (x(m, e) + m), 2),
                e * (ins + wt) + p * pt + looped * p * out + scratch,
                tiles,
            ]);
        }
    }
    plans
}
