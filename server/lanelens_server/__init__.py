"""The command line and the language server. Both only convert what a snapshot answers."""
