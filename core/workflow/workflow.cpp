// The use cases, which may see both the store and the analysis.
