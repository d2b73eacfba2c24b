#: The release of kata that is installed.
__version__ = "0.2.0"
