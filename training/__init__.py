"""The offline package: data sets, examples, losses, the loop and evaluation."""

import model_store  # noqa: F401 (it keeps the released import paths)
