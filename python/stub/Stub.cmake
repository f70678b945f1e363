# The typed form of the commands, for editors and type checkers.
