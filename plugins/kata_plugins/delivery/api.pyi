from .fate import Deliveries as Deliveries
from .feedback import (
    BetFeedback as BetFeedback,
    PooledRun as PooledRun,
    feedback_in as feedback_in,
    is_ci_failure as is_ci_failure,
    pooled_runs as pooled_runs,
    recent_feedback as recent_feedback,
)
from .figures import Figures as Figures
from .recent import (
    EARLIER_CYCLES as EARLIER_CYCLES,
    CycleRuns as CycleRuns,
    as_they_stand as as_they_stand,
    cycle_title as cycle_title,
    recent_deliveries as recent_deliveries,
)
from .section import TITLE as TITLE, delivery_section as delivery_section, duration as duration
from .setbacks import is_in_a_persons_words as is_in_a_persons_words, is_rejection as is_rejection
