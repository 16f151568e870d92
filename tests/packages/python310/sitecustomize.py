"""Gives Python 3.10, which Ubuntu 22.04 has, the few names from 3.11 that the tests use.

Python imports this at its start, since the tests have this folder in PYTHONPATH.
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    import contextlib
    import datetime
    import typing
    import unittest

    def enter(manager, add_cleanup):
        stack = contextlib.ExitStack()
        add_cleanup(stack.close)
        return stack.enter_context(manager)

    unittest.TestCase.enterContext = lambda self, manager: enter(manager, self.addCleanup)
    unittest.TestCase.enterClassContext = classmethod(
        lambda cls, manager: enter(manager, cls.addClassCleanup)
    )
    datetime.UTC = datetime.timezone.utc  # noqa: UP017
    typing.Self = typing.Any
