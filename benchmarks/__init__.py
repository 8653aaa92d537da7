"""fbdmpi's speed, beside MrBayes and against the size of the data."""
