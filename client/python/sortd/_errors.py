"""The exceptions of this package. They can be pickled, so a worker process can return them."""


class Error(Exception):
    """The library or the daemon could not do the work.

    `code` is libsortd's name for the error, such as "no-memory" or "disconnected". It is
    "no-library" if libsortd itself could not be loaded, and "cuda" if CUDA's driver failed.
    """

    __module__ = "sortd"

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


class NoDaemonError(Error):
    """No daemon answers. The message says how to start one."""

    __module__ = "sortd"
