from .base import (
    BASE_FILE as BASE_FILE,
    MethodOffer as MethodOffer,
    bases_text as bases_text,
    offers as offers,
    stored_bases as stored_bases,
)
from .install import settings_for as settings_for
