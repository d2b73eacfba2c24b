from .checkout import MainCheckout as MainCheckout
from .merge import Landed as Landed, land as land, landing_failure as landing_failure, send_back as send_back
from .pulls.body import worker_summaries as worker_summaries
from .pulls.requests import Requests as Requests
from .settings import wants_request as wants_request
