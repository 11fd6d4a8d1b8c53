"""Results on their way out: `json` stores them, `views` shows them, and `files` writes either whole or not at all."""
