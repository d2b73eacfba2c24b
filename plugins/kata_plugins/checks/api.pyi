from .commands import check_command as check_command, project_checks as project_checks, tree_facts as tree_facts
from .conditions import name_check as name_check
from .false_failures import NO_TESTS as NO_TESTS, why_no_real_failure as why_no_real_failure
from .own_code import own_code_probe as own_code_probe
from .suite_files import SuiteFiles as SuiteFiles
from .test_command.detection import detected_test_command as detected_test_command
