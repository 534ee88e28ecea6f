"""Change between the visits of a cohort's eyes.

`pairs` chooses which photographs to compare, by the `visit_order`. `comparing` sends each pair that the journal lacks
to the backend, as two `stored` visits. No network runs, since the masks are in the result folder already.
"""
