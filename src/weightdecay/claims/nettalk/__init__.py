"""The claims that need the NETtalk corpus, in a table of their own."""
