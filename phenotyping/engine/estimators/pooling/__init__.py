"""The deep averaging and max pooling networks of Sharma et al. (2020), and their combination (equation 18)."""
