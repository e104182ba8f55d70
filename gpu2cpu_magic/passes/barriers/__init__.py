"""The passes that get rid of barriers, so that a block's threads can be plain loops."""
