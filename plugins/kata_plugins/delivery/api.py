"""What other plugins use to learn what became of bets.

`api.pyi` lists the names, and each is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
