"""The far field: a graph network that moves matter and heat between coarse regions.

`perceive` makes its inputs, `message_passing` runs it, and `update` turns its gates into proposed
flows, one process a file. `model` and `network` hold its weights, as integers and for torch.
`field` steps the regions, and `engine` joins them to the exact zones.
"""
