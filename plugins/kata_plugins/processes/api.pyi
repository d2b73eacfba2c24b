from .capture import OutputLog as OutputLog
from .masking import (
    StreamMasker as StreamMasker,
    known_secrets as known_secrets,
    mask_secrets as mask_secrets,
)
from .process import (
    Confinement as Confinement,
    ProcessResult as ProcessResult,
    family as family,
    interrupt_when as interrupt_when,
    is_alive as is_alive,
    run_process as run_process,
    send_signal as send_signal,
    supervised as supervised,
)
from .secret_values import secret_values as secret_values
