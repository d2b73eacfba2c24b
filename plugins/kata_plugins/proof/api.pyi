from .prover import Prover as Prover
from .rendering import proof_markdown as proof_markdown, proof_text as proof_text, worker_message as worker_message
from .results import (
    Case as Case,
    Proof as Proof,
    ProofKind as ProofKind,
    ProofTests as ProofTests,
    SuiteRun as SuiteRun,
)
