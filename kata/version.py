#: The release of kata that is installed.
__version__ = "0.3.0"
