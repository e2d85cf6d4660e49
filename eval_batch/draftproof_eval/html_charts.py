"""An evaluation's figures in the shape that the charts take."""

from draftproof import charts
from draftproof.charts import Chart, IntervalRow
from draftproof_eval.compare import QuestionComparison
from draftproof_eval.compare_text import RATES, metric_cells


def changes(question: QuestionComparison) -> Chart:
    rows = []
    for row in question.metrics:
        if row.metric in RATES:
            name, _, _, change, _ = metric_cells(row)
            rows.append(IntervalRow(name, row.difference, row.lo, row.hi, 0, change))
    return charts.intervals(rows, x_label="B minus A", percent=True, threshold_label="No change")
