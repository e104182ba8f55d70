"""The passes that bring the front end's IR into the form that all the others expect."""
