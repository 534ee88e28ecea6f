"""From a `Retina` to the result that a caller gets.

`building` gathers the networks' outputs into a retina, and `doubts` turns their judgements into warnings. `measuring`
is the one path from any retina to its numbers, which `measured` holds. `result` joins an analysis's numbers to its
masks, and `packed` carries a retina from a server to its client.
"""
