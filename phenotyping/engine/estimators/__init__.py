"""The estimators that `registry` lists, one module or package per model, and the code that several of them share.

In a package, `estimator` is what the web process imports, and `training` imports torch.
"""
