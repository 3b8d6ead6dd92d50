"""AutoIPPM: a label-noise filter that purges a row only when its label is probably wrong."""
