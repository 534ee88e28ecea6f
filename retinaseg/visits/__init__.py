"""Change between two photographs of one eye.

`comparing` has the steps. `registration` aligns the photographs and tells whether they show one eye. `cross_sections`,
`sharpness` and `calibre` measure the vessels in both, and `discs` and `movement` the disc and cup. `thresholds` judges
the changes.
"""

from retinaseg.visits.comparing import compare_visits
from retinaseg.visits.comparison import Comparison
from retinaseg.visits.records import MEASURES, ComparisonNumbers
from retinaseg.visits.thresholds import Thresholds, fit_thresholds, judge, read_thresholds
from retinaseg.visits.visit import Visit

__all__ = [
    "MEASURES",
    "Comparison",
    "ComparisonNumbers",
    "Thresholds",
    "Visit",
    "compare_visits",
    "fit_thresholds",
    "judge",
    "read_thresholds",
]
