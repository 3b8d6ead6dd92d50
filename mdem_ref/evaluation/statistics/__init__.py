"""Whether differences between learners are more than chance."""
