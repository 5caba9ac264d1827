"""Records of what a result came from: a hash of the code that computed it, and the versions of the libraries."""
