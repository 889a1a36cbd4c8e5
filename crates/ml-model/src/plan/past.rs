//! What a series' past says about a later step.
//!
//! Everything here is in the series' own units, and looks at no step after the origin.

/// A series without gaps, and its running sums.
pub(super) struct Filled {
    values: Vec<f64>,
    /// Up to each step: the values less the first, their sizes, the gaps, and the sizes of the changes over a season.
    sums: Vec<[f64; 4]>,
}

impl Filled {
    /// A gap takes the value of a `season` before, or else of the step before.
    pub(super) fn new(values: &[f64], season: usize) -> Self {
        let mut own = Self { values: Vec::with_capacity(values.len()), sums: vec![[0.0; 4]] };
        for (step, &given) in values.iter().enumerate() {
            let before =
                step.checked_sub(season).or(step.checked_sub(1)).map_or(given, |at| own.values[at]);
            let value = if given.is_nan() { before } else { given };
            let [sum, size, gaps, changes] = own.sums[step];
            own.sums.push([
                sum + (value - values[0]),
                size + value.abs(),
                gaps + f64::from(given.is_nan()),
                changes + (value - before).abs(),
            ]);
            own.values.push(value);
        }
        own
    }

    /// The steps up to the `origin`.
    pub(super) fn until(&self, origin: usize) -> Past<'_> {
        Past { values: &self.values[..=origin], sums: &self.sums[..=origin + 1] }
    }
}

/// Steps are counted back from the origin, which is 0.
#[derive(Clone, Copy)]
pub(super) struct Past<'a> {
    values: &'a [f64],
    sums: &'a [[f64; 4]],
}

/// The mean of the steps that stood where the target does in some earlier seasons.
#[derive(Clone, Copy)]
pub(super) struct Profile {
    pub mean: f64,
    /// How many steps before the target they were on average.
    pub distance: f64,
}

impl Past<'_> {
    pub(super) fn len(self) -> usize {
        self.values.len()
    }

    /// The value so many steps `back`, or the first.
    pub(super) fn lag(self, back: usize) -> f64 {
        self.values[self.len().saturating_sub(back + 1)]
    }

    fn mean_of(self, part: usize, back: usize, width: usize) -> f64 {
        let end = self.len().saturating_sub(back).max(1);
        let start = end.saturating_sub(width);
        (self.sums[end][part] - self.sums[start][part]) / (end - start) as f64
    }

    /// The mean of up to `width` steps, the last of which is so many `back`.
    pub(super) fn mean(self, back: usize, width: usize) -> f64 {
        self.values[0] + self.mean_of(0, back, width)
    }

    /// The mean size of the last `width` steps. It is 0 only if all steps are.
    pub(super) fn size(self, width: usize) -> f64 {
        self.mean_of(1, 0, width)
            .max(0.25 * self.mean_of(1, 0, 8 * width))
            .max(0.01 * self.mean_of(1, 0, self.len()))
    }

    /// The share of the last `width` steps that were gaps.
    pub(super) fn gaps(self, width: usize) -> f64 {
        self.mean_of(2, 0, width)
    }

    /// How much the last `width` steps differed from those a season before.
    pub(super) fn unrest(self, width: usize) -> f64 {
        self.mean_of(3, 0, width)
    }

    /// Up to `count` lengths of whole seasons that lead from a target `ahead` to a step that is known, with `room` more
    /// before it.
    pub(super) fn seasons_back(
        self,
        ahead: usize,
        season: usize,
        count: usize,
        room: usize,
    ) -> impl Iterator<Item = usize> + Clone {
        let lengths = (ahead.div_ceil(season)..).take(count).map(move |seasons| seasons * season);
        lengths.take_while(move |length| length + room < self.len() + ahead)
    }

    /// Over `count` seasons. Without a whole one, it is the last value.
    pub(super) fn profile(self, ahead: usize, season: usize, count: usize) -> Profile {
        let lengths = self.seasons_back(ahead, season, count, 0);
        let distance = mean(lengths.clone().map(|own| own as f64)).unwrap_or(ahead as f64);
        Profile {
            mean: mean(lengths.map(|own| self.lag(own - ahead))).unwrap_or(self.lag(0)),
            distance,
        }
    }

    /// The mean of the last `width` steps, moved as those steps went on to the target's place in `count` earlier seasons:
    /// by the same amount, and by the same factor.
    pub(super) fn moved(self, ahead: usize, season: usize, count: usize, width: usize) -> [f64; 2] {
        let lengths = self.seasons_back(ahead, season, count, ahead + width - 1);
        let to = mean(lengths.clone().map(|own| self.lag(own - ahead)));
        match to.zip(mean(lengths.map(|own| self.mean(own, width)))) {
            Some((to, from)) => carried(to, from, self.mean(0, width)),
            None => [self.profile(ahead, season, count).mean; 2],
        }
    }

    /// The line through the mean of the last `width` steps and that of up to `spans` times as many steps before. It takes
    /// the steps ahead of the origin.
    pub(super) fn line(self, width: usize, spans: usize, season: usize) -> impl Fn(f64) -> f64 {
        let whole = |steps: usize| steps / season * season;
        let width = width.min(whole(self.len() / 2)).max(season).min(self.len());
        // Two windows of whole seasons are alike but for the trend, however they overlap.
        let back = (spans * width).min(self.len() - width);
        let now = self.mean(0, width);
        let slope =
            if 2 * back >= width { (now - self.mean(back, width)) / back as f64 } else { 0.0 };
        move |ahead| now + slope * (ahead + (width - 1) as f64 / 2.0)
    }
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then_some(sum / count)
}

/// A `value` of when the level was `then`, at the level of `now`: by adding, and by multiplying if both are above 0.
pub(super) fn carried(value: f64, then: f64, now: f64) -> [f64; 2] {
    const MOST_GROWTH: f64 = 5.0;
    let added = value + now - then;
    [added, if then > 0.0 && now >= 0.0 { value * (now / then).min(MOST_GROWTH) } else { added }]
}
