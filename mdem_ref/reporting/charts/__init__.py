"""One module for each chart, and their drawing."""
