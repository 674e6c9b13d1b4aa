//! The model once more, straight from the manual's formulas and with none of the planner's code.

use itertools::{Itertools, iproduct};
use tileplan::partition::{DataType, FieldDimension, Problem, TileOrder};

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

/// The figures of every plan of a problem without pins, whatever its limits.
pub fn all_plans(problem: &Problem) -> Vec<Figures> {
    let (layer, units) = (&problem.layer, &problem.target.conv_units);
    let (mut batch, mut field) = (layer.batch, layer.field.clone());
    let flat =
        field.iter().positions(|d| d.kernel == 1 && d.stride == 1 && d.input == d.output).collect_vec();
    let plain = |size| FieldDimension::new(size, size, 1, 1);
    if let Some(&innermost) = flat.last() {
        let size = std::mem::replace(&mut batch, 1) * flat.iter().map(|&d| field[d].output).product::<u64>();
        flat.iter().for_each(|&d| field[d] = plain(if d == innermost { size } else { 1 }));
    }
    let mut forms = vec![(field.clone(), layer.out_channels)];
    if flat.len() == field.len() {
        let rows = std::mem::replace(field.last_mut().unwrap(), plain(layer.out_channels)).output;
        forms.push((field, rows));
    }
    let units = match (problem.dtype, problem.partials) {
        (DataType::F16, DataType::F16) => &units.f16,
        (DataType::F16, _) => &units.mixed,
        _ => &units.f32,
    };
    iproduct!(&forms, units).flat_map(|((field, co), &u)| plans_of(problem, batch, field, *co, u)).collect()
}

fn plans_of(problem: &Problem, batch: u64, field: &[FieldDimension], co: u64, u: u64) -> Vec<Figures> {
    let (target, groups) = (&problem.target, problem.layer.groups);
    let (t, w) = (target.tiles, target.workers_per_tile);
    let [e, p] = [problem.dtype, problem.partials].map(|dtype| if dtype == DataType::F16 { 2 } else { 4 });
    let (gi, rate) =
        (32 / e, ((target.exchange_bytes_per_cycle * 16.0).round() as u64).clamp(1, (1 << 31) - 1));
    let (ni, no) = (cd(problem.layer.in_channels, gi), cd(co, u));
    let ti = groups * batch * field.iter().map(|d| d.input).product::<u64>() * ni * gi;
    let tw = groups * field.iter().map(|d| d.kernel).product::<u64>() * ni * gi * no * u;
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
        let (n, rows) = (cd(f, w), f / last_f);
        let pointwise = k == 1 && field.iter().all(|d| d.stride == 1) && batch == 1 && rows == 1;
        let inner = 4 * u
            + if pointwise {
                25 + w * (2 * e * n + 20)
            } else {
                35 + w * (2 * e * n + 17 + 16 * cd(rows, w))
            };
        let zero = if pointwise && e == 2 { 0 } else { 53 + w * cd(f * u, 2 * w) };
        for (&(ip, is), &(op, os)) in iproduct!(&inputs, &outputs) {
            let (tiles, depth, s) = (sg * sa * sk * ip * op, ip * sk, is * os);
            if tiles > t || (is > 1 && os > 1) {
                continue;
            }
            let (ig, og) = (cd(ni, ip * is), cd(no, op * os));
            let (ins, wt, pt) = (g * span * ig * gi, g * k * ig * gi * og * u, g * f * og * u);
            let out = cd(pt, depth);
            let is_shared = target.tiles_per_bus > 1 && problem.tile_order == TileOrder::Standard;
            let m = if is_shared && op % target.tiles_per_bus == 0 { 2 } else { 1 };
            let xin = cd((ins - ins / op) * e * 16, rate * m);
            let cast = 156 + w * cd(out * p, 8 * w);
            let mut trip = x(wt - wt / sa, e) + x(pt, p) + 100 + g * og * (ig * k * inner + zero);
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
            plans.push([
                s * trip + is * xin + looped * cast,
                e * (ins + wt) + p * pt + looped * p * out,
                tiles,
            ]);
        }
    }
    plans
}
