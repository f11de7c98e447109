"""The fitted model: a plain value that predicts, explains and is saved."""
