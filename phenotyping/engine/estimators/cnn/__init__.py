"""The convolutional network of equations 2 and 3, which the seeded CNN and the published CNN share.

`search`, `windows` and `pruning` implement a fast convolution with the same outputs and gradients as `nn.Conv1d`.
"""
