from .commands import project_checks as project_checks, tree_facts as tree_facts
from .false_failures import why_no_real_failure as why_no_real_failure
from .own_code import own_code_probe as own_code_probe
from .suite_files import SuiteFiles as SuiteFiles
from .test_command.detection import detected_test_command as detected_test_command
