from .commands import project_checks as project_checks
from .false_failures import why_no_real_failure as why_no_real_failure
from .own_code import run_on_own_code as run_on_own_code
from .suite_files import SuiteFiles as SuiteFiles
