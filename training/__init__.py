"""The offline package: data sets, examples, losses, the loop and evaluation."""
