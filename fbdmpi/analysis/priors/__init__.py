"""Prior distributions: how users write them, their laws, and their quantiles."""
