"""The package, as it is built and as pip installs it."""

from millrace._program import program
from support.build import PROGRAM


def test_the_package_finds_its_own_program():
    assert program() == str(PROGRAM)
