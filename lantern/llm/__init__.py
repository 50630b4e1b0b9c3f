"""Language models: the client, the cache, a run's budget, and the parsing of replies."""
