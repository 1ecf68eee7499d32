"""The CNN as published by Gehrmann et al. (2018): random filters, fine-tuned embeddings, dropout and Adadelta."""
