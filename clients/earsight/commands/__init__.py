"""The `earsight` command, and those of its subcommands that need only the client."""
