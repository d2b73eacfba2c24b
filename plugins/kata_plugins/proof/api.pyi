from .prover import Prover as Prover
from .rendering import proof_markdown as proof_markdown, proof_text as proof_text, worker_message as worker_message
from .results import (
    Case as Case,
    Proof as Proof,
    ProofKind as ProofKind,
    ProofTests as ProofTests,
    SuiteRun as SuiteRun,
)
from .runners.suite import all_runners as all_runners, run_suite as run_suite
from .runs.base import forget_results as forget_results
from .runs.unnoticed import unnoticed_in_run as unnoticed_in_run
from .runs.work import approval_for as approval_for, failing_tests as failing_tests, failure_list as failure_list
