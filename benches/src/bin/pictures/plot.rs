//! Small SVG charts on a transparent ground, in colours that show on both white and black.

pub(crate) const BLUE: &str = "#2f8be6";
pub(crate) const ORANGE: &str = "#e07b1a";
pub(crate) const GREEN: &str = "#2ea36b";
pub(crate) const GREY: &str = "#7d8590";

const HEIGHT: f64 = 260.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = 14.0;
const TOP: f64 = 28.0;
const BOTTOM: f64 = 42.0;

pub(crate) type Point = (f64, f64);

/// A title, the two ends, and the values that are marked.
#[derive(Clone, Copy)]
pub(crate) struct Axis(pub(crate) &'static str, pub(crate) [f64; 2], pub(crate) &'static [f64]);

impl Axis {
    /// The value at a `share` of the way along.
    pub(crate) fn at(self, share: f64) -> f64 {
        self.1[0] + share * (self.1[1] - self.1[0])
    }

    fn share(self, value: f64) -> f64 {
        (value - self.1[0]) / (self.1[1] - self.1[0])
    }
}

pub(crate) struct Plot {
    width: f64,
    axes: [Axis; 2],
    body: String,
}

impl Plot {
    pub(crate) fn new(width: f64, x: Axis, y: Axis) -> Self {
        let mut plot = Self { width, axes: [x, y], body: String::new() };
        let (right, bottom) = (width - RIGHT, HEIGHT - BOTTOM);
        let mut grid = String::new();
        for &tick in x.2 {
            let at = plot.place((tick, 0.0)).0;
            grid += &format!("M{at:.0} {TOP}V{bottom}");
            plot.text((at, bottom + 16.0), "middle", GREY, &tick.to_string());
        }
        for &tick in y.2 {
            let at = plot.place((0.0, tick)).1;
            grid += &format!("M{LEFT} {at:.0}H{right}");
            plot.text((LEFT - 6.0, at + 4.0), "end", GREY, &tick.to_string());
        }
        plot.text((LEFT.midpoint(right), HEIGHT - 6.0), "middle", GREY, x.0);
        plot.body += &format!(
            "<path d='{grid}' stroke='{GREY}' opacity='.25'/>\n<text transform='translate(13 {}) \
             rotate(-90)' text-anchor='middle' fill='{GREY}'>{}</text>\n",
            TOP.midpoint(bottom),
            y.0
        );
        plot
    }

    fn place(&self, (x, y): Point) -> Point {
        (
            LEFT + (self.width - LEFT - RIGHT) * self.axes[0].share(x),
            HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * self.axes[1].share(y),
        )
    }

    fn holds(&self, (x, y): Point) -> bool {
        [self.axes[0].share(x), self.axes[1].share(y)]
            .iter()
            .all(|share| (0.0..=1.0).contains(share))
    }

    fn text(&mut self, (x, y): Point, anchor: &str, colour: &str, words: &str) {
        self.body += &format!(
            "<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}' fill='{colour}'>{words}</text>\n"
        );
    }

    /// Words in their colours, in a row above the chart.
    pub(crate) fn key(&mut self, entries: &[(&str, &str)]) {
        let entry = |(words, colour): &(&str, &str)| {
            format!("<tspan dx='14' fill='{colour}'>{words}</tspan>")
        };
        let entries: String = entries.iter().map(entry).collect();
        self.body +=
            &format!("<text x='{}' y='16' font-weight='bold'>{entries}</text>\n", LEFT - 14.0);
    }

    pub(crate) fn label(&mut self, at: Point, colour: &str, words: &str) {
        self.text(self.place(at), "start", colour, words);
    }

    /// Joins those of the `points` that lie within the axes.
    pub(crate) fn line(&mut self, colour: &str, points: impl IntoIterator<Item = Point>) {
        let places = points.into_iter().filter(|&at| self.holds(at)).map(|at| self.place(at));
        let path = places.map(|(x, y)| format!("{x:.1} {y:.1}")).collect::<Vec<_>>().join(" ");
        self.body +=
            &format!("<path d='M{path}' fill='none' stroke='{colour}' stroke-width='2'/>\n");
    }

    pub(crate) fn dots(
        &mut self,
        colour: &str,
        size: f64,
        points: impl IntoIterator<Item = Point>,
    ) {
        let places = points.into_iter().map(|at| self.place(at));
        let path: String = places.map(|(x, y)| format!("M{x:.0} {y:.0}h0")).collect();
        self.body += &format!(
            "<path d='{path}' stroke='{colour}' stroke-width='{size}' stroke-linecap='round'/>\n"
        );
    }

    /// Tints the rectangles that have these opposite corners.
    pub(crate) fn tint(&mut self, colour: &str, rectangles: impl IntoIterator<Item = [Point; 2]>) {
        let rectangle = |corners: [Point; 2]| {
            let [(left, bottom), (right, top)] = corners.map(|corner| self.place(corner));
            format!("M{left:.0} {bottom:.0}H{right:.0}V{top:.0}H{left:.0}z")
        };
        let path: String = rectangles.into_iter().map(rectangle).collect();
        self.body += &format!("<path d='{path}' fill='{colour}' opacity='.18'/>\n");
    }
}

/// One picture of the `plots` in a row.
pub(crate) fn svg(plots: &[Plot]) -> String {
    let (mut width, mut body) = (0.0, String::new());
    for plot in plots {
        body += &format!("<g transform='translate({width})'>\n{}</g>\n", plot.body);
        width += plot.width;
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{HEIGHT}' \
         viewBox='0 0 {width} {HEIGHT}' font-family='sans-serif' font-size='12'>\n{body}</svg>\n"
    )
}
