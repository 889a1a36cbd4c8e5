//! The rising function that is nearest to some events in least squares, by pooling adjacent violators
//! (Zadrozny and Elkan, 2002).

use serde::{Deserialize, Serialize};

/// (score, probability) at both ends of each flat stretch. Between stretches it is a straight line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Staircase(pub(super) Vec<(f64, f64)>);

struct Stretch {
    ends: [f64; 2],
    hits: f64,
    weight: f64,
}

impl Staircase {
    /// Takes at least one (score, whether it happened, weight above 0).
    pub(super) fn fit(mut events: Vec<(f64, bool, f64)>) -> Self {
        events.iter_mut().for_each(|event| event.0 = finite(event.0));
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut stretches: Vec<Stretch> = Vec::new();
        for tied in events.chunk_by(|a, b| a.0 == b.0) {
            let hits = tied.iter().filter(|event| event.1).map(|event| event.2).sum();
            let mut next = Stretch {
                ends: [tied[0].0; 2],
                hits,
                weight: tied.iter().map(|event| event.2).sum(),
            };
            while let Some(last) =
                stretches.pop_if(|last| last.hits / last.weight >= next.hits / next.weight)
            {
                next = Stretch {
                    ends: [last.ends[0], next.ends[1]],
                    hits: last.hits + next.hits,
                    weight: last.weight + next.weight,
                };
            }
            stretches.push(next);
        }
        let doubt = (1.0 / (events.iter().map(|event| event.2.max(1.0)).sum::<f64>() + 2.0))
            .max(f64::EPSILON);
        let corners = |s: &Stretch| {
            s.ends.map(|score| (score, (s.hits / s.weight).clamp(doubt, 1.0 - doubt)))
        };
        Self(stretches.iter().flat_map(corners).collect())
    }

    pub(super) fn is_sound(&self) -> bool {
        let proper = |&(score, p): &(f64, f64)| score == finite(score) && p > 0.0 && p <= 1.0;
        !self.0.is_empty()
            && self.0.iter().all(proper)
            && self.0.is_sorted_by_key(|corner| corner.0)
    }

    pub(super) fn at(&self, score: f64) -> f64 {
        let above = self.0.partition_point(|corner| corner.0 <= score);
        let (low, high) = (self.0[above.saturating_sub(1)], self.0[above.min(self.0.len() - 1)]);
        if high.0 == low.0 {
            low.1
        } else {
            low.1 + (high.1 - low.1) * ((score - low.0) / (high.0 - low.0))
        }
    }
}

/// Leaves room to subtract two scores.
fn finite(score: f64) -> f64 {
    score.clamp(f64::MIN / 2.0, f64::MAX / 2.0)
}
