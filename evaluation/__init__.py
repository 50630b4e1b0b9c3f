"""The referee for any submission: trials, audit, statistics and reports."""

from lantern.compat.finder import keep_importable

MOVED = {
    "evaluation.command": "evaluation.cli.command",
    "evaluation.options": "evaluation.cli.options",
    "evaluation.plan": "evaluation.planning.plan",
    "evaluation.submissions": "evaluation.planning.submissions",
    "evaluation.suites": "evaluation.planning.suites",
    "evaluation.sweep": "evaluation.running.sweep",
    "evaluation.trial": "evaluation.running.trial",
    "evaluation.supervisor": "evaluation.running.supervisor",
    "evaluation.cluster": "evaluation.running.cluster",
    "evaluation.machine": "evaluation.running.machine",
    "evaluation.evidence": "evaluation.running.evidence",
    "evaluation.referee": "evaluation.scoring.referee",
    "evaluation.stats": "evaluation.scoring.stats",
    "evaluation.summary": "evaluation.scoring.summary",
}
"""Where the modules of earlier releases are now."""

keep_importable(MOVED)
