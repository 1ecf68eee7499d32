"""A study's word embeddings. Only `word2vec` imports gensim, which is slow to load."""
