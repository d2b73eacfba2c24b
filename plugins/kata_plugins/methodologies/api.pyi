from .base import (
    BASE_FILE as BASE_FILE,
    MethodOffer as MethodOffer,
    bases_text as bases_text,
    offers as offers,
    path_in as path_in,
    present_text as present_text,
    stored_bases as stored_bases,
)
from .configuration import (
    merged_settings as merged_settings,
    stored_settings as stored_settings,
    write_settings as write_settings,
)
from .definitions import (
    Definitions as Definitions,
    FlavorResources as FlavorResources,
    ResourceOrigin as ResourceOrigin,
)
from .init import InitResult as InitResult, git_files as git_files
from .install import settings_for as settings_for
from .validation import tried_out as tried_out
