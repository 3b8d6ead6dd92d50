"""What may spoil a result: leaks, odd columns, and rows unlike those of training."""
