"""The passes that reshape a thread loop, so that its threads have less to do."""
