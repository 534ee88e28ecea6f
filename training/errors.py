class TrainingError(Exception):
    """A recipe or a data folder that can't be used. The message says why."""


class NoSuchSplit(TrainingError):
    """Each command has its own remedy."""
