"""The manual's Makefile, under make."""

from support.workflows import AnyWorkflow


class TestMake(AnyWorkflow):
    file = "Makefile"
    command = ("make",)
    forces = "-B"
