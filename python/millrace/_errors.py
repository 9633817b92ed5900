"""What a failed job raises."""


class JobError(Exception):
    """A job failed. The message names the cause, the record, and what to do next."""

    __module__ = "millrace"


class UsageError(JobError, ValueError):
    """The engine refused a job's arguments, as it does a column that the input lacks."""

    __module__ = "millrace"
