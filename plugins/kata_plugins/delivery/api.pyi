from .fate import Fates as Fates
from .recent import CycleRuns as CycleRuns, as_they_stand as as_they_stand, recent_deliveries as recent_deliveries
