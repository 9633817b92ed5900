"""The manual's Snakefile, under Snakemake."""

from support.workflows import AnyWorkflow


class TestSnakemake(AnyWorkflow):
    file = "Snakefile"
    command = ("snakemake", "--cores", "1")
    forces = "--forceall"
