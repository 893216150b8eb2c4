//! A bar chart in SVG, for the manual.

use crate::results::figure;

const ROW_HEIGHT: usize = 30;
const LONGEST_BAR: f64 = 380.0;

/// The first bar is the one that stands out.
pub(crate) fn bars(title: &str, mut bars: Vec<(String, f64)>) -> String {
    let own = bars[0].0.clone();
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let bar = |(index, (label, value)): (usize, &(String, f64))| {
        let (top, width) = (48 + index * ROW_HEIGHT, (value / bars[0].1 * LONGEST_BAR).max(1.0));
        let (fill, baseline) = (if *label == own { "#1a7f64" } else { "#9aa4af" }, top + 15);
        format!(
            "<text x='290' y='{baseline}' text-anchor='end'>{label}</text>\
             <rect x='300' y='{top}' width='{width:.0}' height='20' fill='{fill}'/>\
             <text x='{:.0}' y='{baseline}'>{}</text>\n",
            width + 308.0,
            figure(*value),
        )
    };
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{}' font-family='sans-serif' \
         font-size='14' fill='#1f2328'>\n<rect width='100%' height='100%' fill='white'/>\n\
         <text x='16' y='28' font-weight='bold'>{title}</text>\n{}</svg>\n",
        56 + bars.len() * ROW_HEIGHT,
        bars.iter().enumerate().map(bar).collect::<String>(),
    )
}
