from .prover import Prover as Prover
from .results import Case as Case, SuiteRun as SuiteRun
from .runners.suite import all_runners as all_runners, run_suite as run_suite
from .runs.base import forget_results as forget_results
from .runs.unnoticed import unnoticed_in_run as unnoticed_in_run
from .runs.work import approval_for as approval_for, failing_tests as failing_tests, failure_list as failure_list
