"""The contract of each kind of component, as checks that a plugin's own tests can run."""

from kgzoo.testing.checking import Verdict, assert_contract, check

__all__ = ["Verdict", "assert_contract", "check"]
