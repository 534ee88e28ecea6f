"""From a recipe to a checkpoint: the loop, one step, the losses, and what validation chooses."""
