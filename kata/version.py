#: The release of kata that is installed.
__version__ = "0.1.0"
